package project

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// templates has a directory for each language, and one that they all share. A
// file's name may end in ".tmpl", which hides it from the tools of this
// repository and is dropped in the copy.
//
//go:embed all:templates
var templates embed.FS

// New makes a project in dir, which must be empty or not exist. The project has
// its own copy of the SDK.
func New(dir, lang string) error {
	i := slices.IndexFunc(languages, func(l language) bool { return l.name == lang })
	if i < 0 {
		return fmt.Errorf("there is no template for %q; choose one of %s", lang, strings.Join(Languages(), ", "))
	}
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s cannot hold a project: %w", dir, err)
	}
	if len(entries) > 0 {
		return fmt.Errorf("%s is not empty; name a new directory", dir)
	}
	for _, template := range []string{"common", lang} {
		if err := copyTree(dir, templates, "templates/"+template); err != nil {
			return err
		}
	}
	return languages[i].copySDK(dir)
}

// copyTree copies the files under root in from to the directory to, but for the SDK's own tests.
func copyTree(to string, from fs.FS, root string) error {
	return fs.WalkDir(from, root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || strings.HasSuffix(path, "_test.go") {
			return err
		}
		target := filepath.Join(to, strings.TrimPrefix(path, root))
		if entry.IsDir() {
			return os.MkdirAll(target, 0o777)
		}
		data, err := fs.ReadFile(from, path)
		if err != nil {
			return err
		}
		return os.WriteFile(strings.TrimSuffix(target, ".tmpl"), data, 0o666)
	})
}

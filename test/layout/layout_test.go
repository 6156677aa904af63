// Package layout checks the shape of the code.
package layout

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/rondohost/rondo/"

// layers says what the packages of a directory may import from this module,
// besides each other. The longest directory that matches decides.
var layers = map[string][]string{
	"abi":             {},
	"lease":           {},
	"guests":          {},
	"internal/codec":  {"abi"},
	"replay":          {"abi", "internal/codec"},
	"abi/conformance": {"abi", "replay", "host/sandbox", "internal/testenv"},
	"host/sandbox":    {"abi", "internal/cachedir"},
	"host/store":      {"lease", "internal/azureaccount", "internal/testenv"},
	"host/schedule":   {"abi", "lease", "host"},
	"host/api":        {"abi", "lease", "replay", "host", "internal/pause"},
}

// core is what the host itself may import. Stores and APIs are plugged in from above.
var core = []string{"abi", "lease", "replay", "host/sandbox", "host/store", "internal/codec", "internal/pause", "internal/retry"}

// impure is what would let replay do I/O or depend on its process.
var impure = []string{"os", "io", "net", "context", "sync", "log", "crypto/rand"}

func within(path, dir string) bool { return path == dir || strings.HasPrefix(path, dir+"/") }

func TestImportsPointOneWay(t *testing.T) {
	out, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, module+"...").Output()
	if err != nil {
		t.Fatal(err)
	}
	seen := map[string]bool{}
	for line := range strings.Lines(string(out)) {
		fields := strings.Fields(line)
		from, layer := strings.TrimPrefix(fields[0], module), ""
		for dir := range layers {
			if within(from, dir) && len(dir) > len(layer) {
				layer = dir
			}
		}
		seen[layer] = true
		for _, path := range fields[1:] {
			if !allowed(from, layer, path) {
				t.Errorf("%s imports %s", from, path)
			}
		}
	}
	for dir := range layers {
		if !seen[dir] {
			t.Errorf("there is no package in %s", dir)
		}
	}
}

func allowed(from, layer, path string) bool {
	to, ours := strings.CutPrefix(path, module)
	inAny := func(dirs []string) bool {
		return slices.ContainsFunc(dirs, func(dir string) bool { return within(to, dir) })
	}
	switch {
	case !ours && (from == "replay" || within(from, "guests/go/rondo")):
		standard := !strings.Contains(strings.Split(path, "/")[0], ".")
		return standard && (from != "replay" || !inAny(impure))
	case !ours:
		return true
	case from == "host":
		return slices.Contains(core, to)
	case layer == "":
		return !within(to, "cmd")
	}
	return within(to, layer) || inAny(layers[layer])
}

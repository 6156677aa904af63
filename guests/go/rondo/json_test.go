package rondo

import (
	"bytes"
	"encoding/json"
	"testing"
)

// Types of other names take the long way, through package json.
type (
	otherInt    int
	otherBool   bool
	otherString string
)

func FuzzShortcutsAgreeWithPackageJSON(f *testing.F) {
	for i, text := range []string{
		`0`, `7`, `007`, `-1`, `+1`, `1.0`, `1e3`, ` 1`, `999999999`, `9223372036854775808`, `null`, `true`,
		`"`, `""`, `"a"`, `"a"b"`, `"a\nb"`, `"\"`, "\"a\nb\"", `"<é>"`, "\"\xff\"", "\"\x7f\"", "a\u2028",
	} {
		f.Add(text, 1_000_003*(i-5))
	}
	f.Fuzz(func(t *testing.T, text string, n int) {
		for short, long := range map[any]any{text: otherString(text), n: otherInt(n), n%2 == 0: otherBool(n%2 == 0), nil: (*int)(nil)} {
			got, err := encode(short)
			if want, _ := encode(long); err != nil || !bytes.Equal(got, want) {
				t.Errorf("%#v is encoded as %s, %v; want %s", short, got, err, want)
			}
		}
		if text != "" {
			decodesAlike[int](t, text)
			decodesAlike[string](t, text)
		}
	})
}

func decodesAlike[T comparable](t *testing.T, text string) {
	var got, want T
	err, wantErr := decode([]byte(text), &got), json.Unmarshal([]byte(text), &want)
	if got != want || (err == nil) != (wantErr == nil) {
		t.Errorf("%q is decoded as %#v, %v; want %#v, %v", text, got, err, want, wantErr)
	}
}

package rondo

import (
	"bytes"
	"encoding/json"
	"strconv"
)

// Payloads are JSON, exactly as package json writes and reads it. That package
// is a third of a short step's time, so ids, counts and flags go around it.

func encode(value any) ([]byte, error) {
	switch v := value.(type) {
	case nil:
		return []byte("null"), nil
	case bool:
		return strconv.AppendBool(nil, v), nil
	case int:
		return strconv.AppendInt(make([]byte, 0, 8), int64(v), 10), nil
	case string:
		if plain(v) {
			return []byte(`"` + v + `"`), nil
		}
	}
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return nil, err
	}
	return bytes.TrimSuffix(out.Bytes(), []byte("\n")), nil
}

func decode(payload []byte, into any) error {
	if len(payload) == 0 {
		payload = []byte("null")
	}
	switch v := into.(type) {
	case *int:
		if n, ok := natural(payload); ok {
			*v = n
			return nil
		}
	case *string:
		if last := len(payload) - 1; last > 0 && payload[0] == '"' && payload[last] == '"' && plain(payload[1:last]) {
			*v = string(payload[1:last])
			return nil
		}
	}
	return json.Unmarshal(payload, into)
}

// plain reports whether a text is ASCII that JSON does not escape.
func plain[T string | []byte](text T) bool {
	for i := range len(text) {
		if c := text[i]; c < ' ' || c > '~' || c == '"' || c == '\\' {
			return false
		}
	}
	return true
}

// natural reads up to nine digits, with no sign and no leading zero.
func natural(digits []byte) (n int, ok bool) {
	for _, c := range digits {
		if c < '0' || c > '9' {
			return 0, false
		}
		n = 10*n + int(c-'0')
	}
	return n, len(digits) == 1 || len(digits) <= 9 && digits[0] != '0'
}

package rewrite

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/rondohost/rondo/internal/wattest"
)

// switched returns a module whose table has nothing at 0, function n at 1+n but
// for a misfit at 8. They stand once more from 3001 on, across two groups, and it ends at 4000.
func switched(t *testing.T, run string) []byte {
	var functions, names strings.Builder
	for n := range 300 {
		fmt.Fprintf(&functions, `(func $f%d (type $t) (i64.add (i64.extend_i32_u (local.get 0)) (i64.mul (local.get 1) (i64.const %[1]d))))`, n)
		fmt.Fprint(&names, " $f", n)
	}
	return wattest.Compile(t, `(module (type $t (func (param i32 i64) (result i64))) (type $same (func (param i32 i64) (result i64)))
		(memory (export "memory") 1) (table 4000 funcref) (elem (i32.const 3001)`+names.String()+`)
 (elem (i32.const 1)`+names.String()+`) (elem (i32.const 8) $misfit)
		(func $misfit (result i64) (i64.const 77))`+functions.String()+`(func (export "run") (result i64) `+run+`))`)
}

func TestASwitchboardCallsWhatTheTableWould(t *testing.T) {
	call := func(place int) string {
		return fmt.Sprintf(`(call_indirect (type $same) (i32.const 5) (i64.const 1000) (i32.const %d))`, place)
	}
	for _, c := range []struct {
		run, want  string
		keepsTable bool
	}{
		{call(1), "[5]", false}, {call(7), "[6005]", false}, {call(9), "[8005]", false}, {call(300), "[299005]", false},
		{call(3001), "[5]", false}, {call(3071), "[70005]", false}, {call(3072), "[71005]", false}, {call(1500), "trap", false},
		{call(0), "trap", false}, {call(8), "trap", false}, {call(301), "trap", false}, {call(4000), "trap", false}, {call(-1), "trap", false},
		{`(i64.add (call_indirect (result i64) (i32.const 8))` + call(2) + `)`, "[1082]", true},
		{`(table.set 0 (i32.const 0) (table.get 0 (i32.const 3)))` + call(0), "[2005]", true},
		{`(table.copy (i32.const 0) (i32.const 4) (i32.const 1))` + call(0), "[3005]", true},
		{`(i64.extend_i32_u (table.size 0))`, "[4000]", true},
		{`(i64.extend_i32_u (ref.is_null (table.get 0 (i32.const 5))))`, "[0]", true},
		{`(i64.extend_i32_u (ref.is_null (ref.func $f3)))`, "[0]", true},
	} {
		wasm := switched(t, c.run)
		m, err := Rewrite(wasm, 8)
		if err != nil {
			t.Fatal(err)
		}
		before, _, _ := run(wasm, nil)
		after, _, _ := run(m.Wasm, m)
		dropped := bytes.Contains(m.Wasm, appendSized([]byte{sectionTable}, appendLimits([]byte{1, funcref}, 1, 1)))
		if before != c.want || after != c.want || dropped == c.keepsTable {
			t.Errorf("%s gave %s, and rewritten %s; want %s. The table was dropped: %t", c.run, before, after, c.want, dropped)
		}
	}
}

func TestASmallModuleCannotAskForALargeSwitchboard(t *testing.T) {
	for _, params := range []int{switchedValuesMax, valuesMax} {
		m, err := Rewrite(wattest.Compile(t, fmt.Sprintf(`(module (table %d funcref) (elem (i32.const 0)%s) (func (param%s)))`,
			switchedTableMax, strings.Repeat(" 0", switchedTableMax), strings.Repeat(" i32", params))), 8)
		if err != nil || len(m.Wasm) > 3<<20 {
			t.Errorf("with %d parameters it became %d bytes: %v", params, len(m.Wasm), err)
		}
	}
}

package sandbox

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rondohost/rondo/abi"
)

var shortCall = regexp.MustCompile(`<(\w+)((?: -?\d+L?)*)>`)

// calls expands each <f 1 2L> into a call of $f with an i32 and an i64.
func calls(text string) string {
	return shortCall.ReplaceAllStringFunc(text, func(call string) string {
		words := strings.Fields(strings.Trim(call, "<>"))
		for i, word := range words[1:] {
			if number, long := strings.CutSuffix(word, "L"); long {
				words[i+1] = "(i64.const " + number + ")"
			} else {
				words[i+1] = "(i32.const " + number + ")"
			}
		}
		return "(call $" + strings.Join(words, " ") + ")"
	})
}

// runBoth runs a watGuest as an orchestrator and as an activity.
func runBoth(t *testing.T, m Module, check func(t *testing.T, output string, err error)) {
	t.Helper()
	t.Run("orchestrator", func(t *testing.T) {
		output, err := (&script{name: "o"}).run(m)
		check(t, output, err)
	})
	t.Run("activity", func(t *testing.T) {
		output, err := m.Activity(t.Context(), Call{Name: "a"})
		check(t, string(output), err)
	})
}

func TestAGuestThatBreaksARuleIsStopped(t *testing.T) {
	const grow = "(memory.grow (i32.const 600)) "
	for _, test := range []struct{ body, typ, message string }{
		{"", abi.FailureProtocol, "without calling finish"},
		{"<info 0 65536 1>", abi.FailureProtocol, "memory ends"},
		{"<info 0 -1 2>", abi.FailureProtocol, "memory ends"},
		{"<log 1 1 -1>", abi.FailureProtocol, "memory ends"},
		{"<done 65535 2>", abi.FailureProtocol, "memory ends"},
		{"<finish 0 0 0 65535 8>", abi.FailureProtocol, "memory ends"},
		{"<random 65535 2>", abi.FailureProtocol, "memory ends"},
		{"<clock 0 0L 65529>", abi.FailureProtocol, "memory ends"},
		{"<fd_write 1 0 1 64>", abi.FailureProtocol, "memory ends"},
		{"<poll 0 0 268435456 64>", abi.FailureProtocol, "memory ends"},
		{"<result 1 0 0 0>", abi.FailureProtocol, "handle 1"},
		{"<result -1 0 0 0>", abi.FailureProtocol, "handle -1"},
		{"<cancel 7>", abi.FailureProtocol, "handle 7"},
		{"<schedule 9 0 1 0 0 0 0>", abi.FailureProtocol, "kind 9"},
		{"<log 4 0 1>", abi.FailureProtocol, "level 4"},
		{"<finish 3 0 0 0 0>", abi.FailureProtocol, "way 3"},
		{"<finish 0 0 0 0 4>", abi.FailureProtocol, "options end"},
		{"<finish 0 0 0 64 8>", abi.FailureProtocol, "option 0"},
		{"<next -1L>", abi.FailureDeadlock, "nothing can wake it"},
		{grow + "<done 0 33554433>", abi.FailureLimit, "32 MiB"},
		{grow + "<set_status 0 65537>", abi.FailureLimit, "64 KiB"},
		{"unreachable", abi.FailureTrap, "unreachable"},
		{"(i32.load (i32.const 65533))", abi.FailureTrap, "memory access out of bounds"},
		{"(i32.div_u (i32.const 1) (local.get $i))", abi.FailureTrap, "division by zero"},
		{"(call_indirect (i32.const 0))", abi.FailureTrap, "table"},
		{"<exit 0>", abi.FailureTrap, "exited with code 0"},
		{"(loop (br 0))", abi.FailureLimit, "endless loop"},
		{"(loop <next 0L> (br 0))", abi.FailureLimit, "endless loop"},
		{grow + "(loop (memory.fill (i32.const 0) (i32.const 1) (i32.const 9000000)) (br 0))", abi.FailureLimit, "endless loop"},
		{grow + "(loop <random 0 1000000> (br 0))", abi.FailureLimit, "endless loop"},
		{"<fork 60>", abi.FailureLimit, "endless loop"},
		{"(loop (br_if 0 (i32.ge_s (memory.grow (i32.const 1000)) (i32.const 0)))) unreachable", abi.FailureLimit, "out of memory"},
	} {
		t.Run(test.body, func(t *testing.T) {
			wasm := watGuest(t, calls(test.body)+" return", `(table 1 funcref)
				(func $fork (param i32) (if (local.get 0) (then
					(call $fork (i32.sub (local.get 0) (i32.const 1))) (call $fork (i32.sub (local.get 0) (i32.const 1))))))`)
			m := load(t, Config{StepTimeMax: 20 * time.Millisecond, ActivityTimeMax: 20 * time.Millisecond}, wasm)
			runBoth(t, m, func(t *testing.T, _ string, err error) { wantFailure(t, err, test.typ, test.message) })
		})
	}
}

func TestEachRoleIsKeptToItsOwnCalls(t *testing.T) {
	for _, body := range []string{"<schedule 1 0 1 0 0 0 0>", "<schedule 2 0 1 0 0 0 0>", "<schedule 3 0 1 0 0 0 0>", "<schedule 4 0 0 0 0 0 0>", "<set_status 0 1>", "<finish 2 0 0 0 0>"} {
		_, err := load(t, Config{}, watGuest(t, calls(body)+" return")).Activity(t.Context(), Call{Name: "a"})
		wantFailure(t, err, abi.FailureProtocol, "only an orchestrator can")
	}
	_, err := new(script).run(load(t, Config{}, watGuest(t, calls("<schedule 5 0 1 0 0 0 0> return"))))
	wantFailure(t, err, abi.FailureProtocol, "make it in an activity")
}

func TestTheEndingStandsWhateverFollows(t *testing.T) {
	for _, after := range []string{"unreachable", "<done 0 1>", "<finish 1 0 1 0 0>", "<next 1L>", "<schedule 1 0 1 0 0 0 0>", "<exit 1>", "(loop (br 0))"} {
		t.Run(after, func(t *testing.T) {
			m := load(t, Config{StepTimeMax: time.Millisecond, ActivityTimeMax: time.Millisecond}, watGuest(t, calls("<done 0 5>"+after+" return")))
			runBoth(t, m, func(t *testing.T, output string, err error) {
				if output != "rondo" || err != nil {
					t.Errorf("got %q, %v", output, err)
				}
			})
		})
	}
}

func TestABufferIsFilledOnlyIfTheValueFits(t *testing.T) {
	m := load(t, Config{}, watGuest(t, calls(`
		(i32.store8 (i32.const 64) <info 1 67 2>) (i32.store8 (i32.const 65) <info 1 70 3>) (i32.store8 (i32.const 66) <info 99 0 0>)
		<done 64 9>`)))
	if got, err := (&script{input: "abc"}).run(m); got != "\x03\x03\xff\x00\x00\x00abc" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestOutputBecomesLogLinesAndLastWords(t *testing.T) {
	m := load(t, Config{}, watGuest(t, calls(`<fd_write 1 64 2 200> <log 3 0 20000> <fd_write 2 64 1 200> unreachable`),
		`(data (i32.const 64) "\80\00\00\00\07\00\00\00\87\00\00\00\03\00\00\00") (data (i32.const 128) "one\r\ntwo\ff\n")`))
	s := new(script)
	_, err := s.run(m)
	if stack := wantFailure(t, err, abi.FailureTrap, "one\ntw (the guest trapped"); !strings.HasSuffix(stack, "wasm stack:\n\tbody") {
		t.Errorf("the stack is %q", stack)
	}
	if long := s.logs[2]; len(long) > abi.LogBytesMax+50 || !strings.HasSuffix(long, "(shortened)") {
		t.Errorf("a long line has %d bytes", len(long))
	}
	if got, want := slices.Delete(s.logs, 2, 3), []string{"1 one", "1 two\uFFFD", "2 one", "2 tw"}; !slices.Equal(got, want) {
		t.Errorf("logged %q, want %q", got, want)
	}
}

func TestTheBellRingsOnceForEachDelivery(t *testing.T) {
	// The subscriptions are the bell at 1024 and a clock of 5 ns at 1072. Each
	// step notes a byte: how many events, an errno, or what the bell said.
	var body strings.Builder
	steps := []struct {
		code string
		want byte
	}{
		{"<fd_read 1000 64 1 80>", byte(errnoAgain)},
		{"<schedule 1 0 1 0 0 0 0>", 1},
		{"<events 1072 1>", 1}, // A plain sleep holds the task back.
		{"<fd_read 1000 64 1 80>", byte(errnoAgain)},
		{"<events 1024 2>", 1}, // The task rings the bell.
		{"<events 1024 2>", 1}, // It is still unread, so nothing is delivered.
		{"<ring>", 1},
		{"<events 1024 2>", 2}, // Time rings it, beside the clock.
		{"<ring>", 0},
		{"(i64.store (i32.const 1096) (i64.const 0)) <events 1024 2>", 1}, // A clock that is due delivers nothing.
		{"<fd_read 1000 64 1 80>", byte(errnoAgain)},
	}
	var want []byte
	for i, step := range steps {
		fmt.Fprintf(&body, "%s local.set $i (i32.store8 (i32.const %d) (local.get $i))\n", step.code, 512+i)
		want = append(want, step.want)
	}
	s := new(script)
	got, err := s.run(load(t, Config{}, watGuest(t, calls(body.String()+fmt.Sprintf("<done 512 %d>", len(steps))), calls(`
		(data (i32.const 64) "\48\00\00\00\04") (data (i32.const 1032) "\01") (data (i32.const 1040) "\e8\03")
		(data (i32.const 1088) "\01") (data (i32.const 1096) "\05")
		(func $events (param i32 i32) (result i32)
			(drop (call $poll (local.get 0) (i32.const 2048) (local.get 1) (i32.const 80))) (i32.load (i32.const 80)))
		(func $ring (result i32) (drop <fd_read 1000 64 1 80>) (i32.load (i32.const 72)))`))))
	if got != string(want) || err != nil {
		t.Errorf("got %v, %v; want %v", []byte(got), err, want)
	}
	if want := []abi.Idle{{Timeout: 5, Deaf: true}, {Timeout: 5}, {Timeout: 5}}; !slices.Equal(s.idles, want) {
		t.Errorf("it waited for %v, want %v", s.idles, want)
	}
}

func TestAnActivityReachesOnlyAnAllowedHost(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "hello") }))
	defer server.Close()
	host := server.Listener.Addr().String()
	// Its input is the request's line. It returns the head, the value and the failure's message.
	wasm := watGuest(t, calls(`
		(drop (call $schedule (i32.const 5) (i32.const 64) <info 1 64 100> (i32.const 0) (i32.const 0) (i32.const 0) (i32.const 0)))
		(drop <next -1L>) (drop <result 1 4 1000 500>) (drop <result 1 0 1500 500>) (drop <result 1 2 2000 500>) <done 1000 1500>`))
	for want, allowed := range map[string][]string{`(?s)^200\n.*hello\x00+$`: {host}, `^\x00+[^\x00]*--allow-host ` + host: nil} {
		got, err := load(t, Config{AllowHosts: allowed}, wasm).Activity(t.Context(), Call{Name: "a", Input: []byte("GET " + server.URL)})
		if !regexp.MustCompile(want).Match(got) || err != nil {
			t.Errorf("got %q, %v; want %s", strings.ReplaceAll(string(got), "\x00", ""), err, want)
		}
	}
}

// A table this large is replaced by code.
func TestACallThroughALargeTableTrapsAsAnyOther(t *testing.T) {
	table := `(table 400 funcref) (elem (i32.const 1) $other` + strings.Repeat(" $broken", 300) + `)
		(func $other (param i32)) (func $broken unreachable)`
	for place, reason := range map[int]string{0: "outside a table", 1: "wrong type", 2: "unreachable", 399: "outside a table", 400: "outside a table"} {
		m := load(t, Config{}, watGuest(t, fmt.Sprintf(`(call_indirect (i32.const %d))`, place), table))
		runBoth(t, m, func(t *testing.T, _ string, err error) {
			failure, ok := errors.AsType[*abi.Failure](err)
			if !ok || !strings.Contains(failure.Message, reason) || !strings.Contains(failure.Stack, "body") || strings.Contains(failure.Stack, "switchboard") {
				t.Errorf("a call of entry %d gave %#v", place, err)
			}
		})
	}
}

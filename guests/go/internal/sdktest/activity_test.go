package sdktest

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rondohost/rondo/abi"
	"github.com/rondohost/rondo/guests/go/rondo"
)

func wantOutput(t *testing.T, name, input, want string) {
	t.Helper()
	output, failure := activity(t, guest(t), name, input)
	equal(t, failure, nil)
	equal(t, string(output), want)
}

func TestAnActivityKnowsItsCall(t *testing.T) {
	wantOutput(t, "about", "", `["order-1","key-1",2]`)
}

func TestAnActivitysFunctionCanRunNatively(t *testing.T) {
	ctx := t.Context()
	equal(t, []any{rondo.InstanceID(ctx), rondo.IdempotencyKey(ctx), rondo.Attempt(ctx)}, []any{"", "", 0})
}

func TestAnActivityAdvisesOnRetries(t *testing.T) {
	_, final := activity(t, guest(t), "final", "")
	equal(t, final, &abi.Failure{Type: "Error", Message: "card: declined", NonRetryable: true})
	_, later := activity(t, guest(t), "later", "")
	equal(t, later, &abi.Failure{Type: "Error", Message: "busy", RetryAfter: time.Minute})
	_, misfit := activity(t, guest(t), "get", "7")
	equal(t, misfit.NonRetryable, true)
}

func TestAnActivitysContextEndsWithItWhetherOrNotItWasUsed(t *testing.T) {
	wantOutput(t, "leave", "false", "null")
	wantOutput(t, "leave", "true", "[true,false]")
	wantOutput(t, "leave", "false", "[true,true]")
}

func TestAnActivityCannotBeginTasks(t *testing.T) {
	_, failure := activity(t, guest(t), "nested", "")
	wantFailure(t, failure, "Panic", "only an orchestrator can begin tasks")
	wantOutput(t, "echo", "1", "1")
}

func TestPlainHTTPWorksInAnActivity(t *testing.T) {
	var both sync.WaitGroup
	both.Add(2)
	mux := http.NewServeMux()
	mux.HandleFunc("/echo", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		w.Header()["X-Answer"] = []string{"a", "b"}
		w.WriteHeader(http.StatusTeapot)
		fmt.Fprintf(w, "%s;%s;%s", r.Method, r.Header.Get("Content-Type"), body)
	})
	mux.Handle("/moved", http.RedirectHandler("/echo", http.StatusTemporaryRedirect))
	mux.HandleFunc("/hang", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	mux.HandleFunc("/meet/{name}", func(w http.ResponseWriter, r *http.Request) {
		both.Done()
		both.Wait()
		fmt.Fprint(w, r.PathValue("name"))
	})
	server := httptest.NewServer(mux)
	defer server.Close()
	url := func(path string) string { return `"` + server.URL + path + `"` }

	wantOutput(t, "get", url("/echo"), `"418 I'm a teapot [a b] GET;;"`)
	wantOutput(t, "post", url("/moved"), `"418 I'm a teapot [a b] POST;text/plain;ping"`)
	wantOutput(t, "hurry", url("/hang"), "true")
	wantOutput(t, "parallel", "["+url("/meet/x")+","+url("/meet/y")+"]", `["200 OK [] x","200 OK [] y"]`)

	wantFailure(t, start(t, "get", url("/echo")).finish().Failure, "Error", "only an activity can send HTTP requests")

	// The same server, under a name that was not allowed.
	_, failure := activity(t, guest(t), "get", strings.Replace(url("/echo"), "127.0.0.1", "ada:secret@localhost", 1))
	wantFailure(t, failure, "Denied", "--allow-host")
	if strings.Contains(failure.Message, "secret") {
		t.Errorf("the failure has the password: %s", failure.Message)
	}
}

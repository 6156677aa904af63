package azuretest

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"
	"sync"
)

// A Kind is a kind of call.
type Kind string

// The kinds of call.
const (
	Transaction Kind = "transaction"
	Read        Kind = "read"  // of one row
	Query       Kind = "query" // for one page of rows
	Note        Kind = "note"  // a transaction that writes hints on the board
	Poll        Kind = "poll"  // a query of the board, which goes on whether or not there is work
	Enqueue     Kind = "enqueue"
	Dequeue     Kind = "dequeue"
	Blob        Kind = "blob"
	Other       Kind = "other" // making and deleting tables and queues
)

// Counts is how many calls there were of each kind.
type Counts map[Kind]int

// Total returns how many calls there were in all.
func (c Counts) Total() (total int) {
	for _, n := range c {
		total += n
	}
	return total
}

// A Fault is what can happen to a call.
type Fault int

// The faults.
const (
	None      Fault = iota
	Refuse          // The call does not arrive.
	LoseReply       // It is carried out, and the connection breaks.
	TimeOut         // It is carried out, and answered with 500 OperationTimedOut.
	Throttle        // It is answered with 503 ServerBusy.
	Hang            // It waits until its caller gives up.
	EmptyPage       // A query gets no rows, and a continuation. Other calls are unharmed.
)

// ErrInjected is the error of a call that met [Refuse] or [LoseReply].
var ErrInjected = errors.New("injected network fault")

var network = &http.Transport{Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: 64}

// A Transport counts calls, refuses those that Azure would although Azurite does
// not, and injects faults. The zero value is ready, and safe for concurrent use.
type Transport struct {
	// Base makes the calls. Nil stands for the network.
	Base http.RoundTripper

	mu     sync.Mutex
	counts Counts
	inject func(Kind) Fault
	broken error
}

// Inject makes f decide the fate of each call from now on. It is called for one
// call at a time. Nil ends the faults.
func (t *Transport) Inject(f func(Kind) Fault) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.inject = f
}

// Counts returns the calls since the last Reset.
func (t *Transport) Counts() Counts {
	t.mu.Lock()
	defer t.mu.Unlock()
	counts := Counts{}
	maps.Copy(counts, t.counts)
	return counts
}

// Reset sets the counts to zero.
func (t *Transport) Reset() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.counts = nil
}

// Broken returns the first limit of the service that a call broke, or nil.
func (t *Transport) Broken() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.broken
}

// RoundTrip implements [http.RoundTripper].
func (t *Transport) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	var body []byte
	if req.Body != nil {
		original := req.Body
		defer original.Close()
		var err error
		if body, err = io.ReadAll(original); err != nil {
			return nil, err
		}
		if req.Body = http.NoBody; len(body) > 0 {
			req.Body = io.NopCloser(bytes.NewReader(body))
		}
	}
	kind := classify(req, body)
	broken := checkLimits(kind, req, body)

	switch fault := t.admit(kind, broken); {
	case broken != nil:
		return refusal(req, http.StatusBadRequest, "InvalidInput"), nil
	case fault == Refuse:
		return nil, ErrInjected
	case fault == Throttle:
		return refusal(req, http.StatusServiceUnavailable, "ServerBusy"), nil
	case fault == Hang:
		<-req.Context().Done()
		return nil, req.Context().Err()
	case fault == EmptyPage && (kind == Query || kind == Poll):
		return emptyPage(req), nil
	case fault == LoseReply || fault == TimeOut:
		resp, err := t.send(req)
		if err != nil {
			return nil, err
		}
		if _ = resp.Body.Close(); fault == LoseReply {
			return nil, ErrInjected
		}
		return refusal(req, http.StatusInternalServerError, "OperationTimedOut"), nil
	}
	return t.send(req)
}

func (t *Transport) admit(kind Kind, broken error) Fault {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.counts == nil {
		t.counts = Counts{}
	}
	t.counts[kind]++
	if t.broken == nil {
		t.broken = broken
	}
	if t.inject == nil {
		return None
	}
	return t.inject(kind)
}

func classify(req *http.Request, body []byte) Kind {
	path, filter := req.URL.Path, req.URL.Query().Get("$filter")
	switch {
	case strings.HasSuffix(path, "/$batch"):
		if bytes.Count(body, []byte(`"RowKey":"`)) == 1 && bytes.Contains(body, []byte(`"RowKey":"n.`)) {
			return Note
		}
		return Transaction
	case strings.Contains(path, "(PartitionKey="):
		return Read
	case strings.Contains(filter, "RowKey ge 'n.'"):
		return Poll
	case filter != "":
		return Query
	case strings.Contains(req.UserAgent(), "azblob"):
		return Blob
	case strings.HasSuffix(path, "/messages") && req.Method == http.MethodPost:
		return Enqueue
	case strings.HasSuffix(path, "/messages"):
		return Dequeue
	}
	return Other
}

// start is the continuation of an empty first page.
var start = base64.RawURLEncoding.EncodeToString([]byte("azuretest"))

// send makes a call. A table's signature does not cover the query, so the
// continuation of an injected page can be taken out again.
func (t *Transport) send(req *http.Request) (*http.Response, error) {
	if query := req.URL.Query(); query.Get("NextPartitionKey") == start {
		query.Del("NextPartitionKey")
		query.Del("NextRowKey")
		req.URL.RawQuery = strings.ReplaceAll(query.Encode(), "+", "%20")
	}
	if t.Base != nil {
		return t.Base.RoundTrip(req)
	}
	return network.RoundTrip(req)
}

func emptyPage(req *http.Request) *http.Response {
	resp := reply(req, http.StatusOK, `{"value":[]}`)
	query := req.URL.Query()
	for _, name := range []string{"NextPartitionKey", "NextRowKey"} {
		if !query.Has(name) {
			query.Set(name, start)
		}
		resp.Header.Set("x-ms-continuation-"+name, query.Get(name))
	}
	return resp
}

func refusal(req *http.Request, status int, code string) *http.Response {
	resp := reply(req, status, fmt.Sprintf(`{"odata.error":{"code":%q}}`, code))
	resp.Header.Set("x-ms-error-code", code)
	return resp
}

func reply(req *http.Request, status int, body string) *http.Response {
	return &http.Response{
		Request: req, StatusCode: status, Header: http.Header{"Content-Type": {"application/json"}},
		Body: io.NopCloser(strings.NewReader(body)), ContentLength: int64(len(body)),
	}
}

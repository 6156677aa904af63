//go:build !rondo_nohttp

package rondo

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"runtime"
	"strconv"
	"strings"
)

// "rondo build" leaves this file out of a module that does not import net/http,
// which halves its size.

func init() {
	if runtime.GOOS != "wasip1" {
		return
	}
	// It stays an *http.Transport, since libraries assert that.
	t := &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) {
		return nil, errors.New("a guest has no sockets; send requests through http.DefaultTransport itself")
	}}
	t.RegisterProtocol("http", hostTransport{})
	t.RegisterProtocol("https", hostTransport{})
	http.DefaultTransport = t
}

// A hostTransport has the host send requests.
type hostTransport struct{}

func (hostTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	var body []byte
	if req.Body != nil {
		defer req.Body.Close()
		var err error
		if body, err = io.ReadAll(req.Body); err != nil {
			return nil, err
		}
	}
	if current == nil || current.role != roleActivity {
		return nil, errors.New("only an activity can send HTTP requests; move this one into an activity")
	}

	var options optionList
	options.flag(tagNoRedirects) // The client follows them, with its own policy and cookies.
	if req.Host != "" && req.Host != req.URL.Host {
		options.text(tagHeader, "Host: "+req.Host)
	}
	for name, values := range req.Header {
		for _, value := range values {
			options.text(tagHeader, name+": "+value)
		}
	}

	ctx := req.Context()
	t := new(task)
	current.begin(ctx, t, kindHTTP, cmp.Or(req.Method, http.MethodGet)+" "+req.URL.String(), body, options)
	body, err := t.await()
	if failure, ok := errors.AsType[*Error](err); ok {
		if failure.reason != nil {
			return nil, context.Cause(ctx)
		}
		// The client adds the URL, without the password that the task's name may have.
		return nil, &Error{Type: failure.Type, Message: failure.Message}
	}
	mu.Lock()
	head, _ := t.part(partHead)
	mu.Unlock()
	return response(req, string(head), body)
}

func response(req *http.Request, head string, body []byte) (*http.Response, error) {
	status, headers, _ := strings.Cut(head, "\n")
	code, err := strconv.Atoi(status)
	if err != nil {
		return nil, fmt.Errorf("the response has no status code: %w", err)
	}
	resp := &http.Response{
		Status:        strings.TrimSpace(status + " " + http.StatusText(code)),
		StatusCode:    code,
		Proto:         "HTTP/1.1",
		ProtoMajor:    1,
		ProtoMinor:    1,
		Header:        http.Header{},
		Body:          io.NopCloser(bytes.NewReader(body)),
		ContentLength: int64(len(body)),
		Request:       req,
	}
	for line := range strings.SplitSeq(headers, "\n") {
		if name, value, ok := strings.Cut(line, ":"); ok {
			resp.Header.Add(name, strings.TrimSpace(value))
		}
	}
	if req.Method == http.MethodHead {
		if resp.ContentLength, err = strconv.ParseInt(resp.Header.Get("Content-Length"), 10, 64); err != nil {
			resp.ContentLength = -1
		}
	}
	return resp, nil
}

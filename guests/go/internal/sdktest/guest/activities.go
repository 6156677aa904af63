package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/rondohost/rondo/guests/go/rondo"
)

func init() {
	rondo.Activity("about", func(ctx context.Context, _ any) ([]any, error) {
		return []any{rondo.InstanceID(ctx), rondo.IdempotencyKey(ctx), rondo.Attempt(ctx)}, nil
	})
	rondo.Activity("final", func(context.Context, any) (any, error) {
		return nil, fmt.Errorf("card: %w", rondo.NonRetryable(errors.New("declined")))
	})
	rondo.Activity("later", func(context.Context, any) (any, error) {
		return nil, rondo.RetryAfter(errors.New("busy"), time.Minute)
	})
	var left []context.Context
	rondo.Activity("leave", func(ctx context.Context, derive bool) (ended []bool, _ error) {
		for _, earlier := range left {
			ended = append(ended, earlier.Err() != nil)
		}
		if derive {
			var cancel context.CancelFunc
			ctx, cancel = context.WithCancel(ctx)
			_ = cancel // Its parent's end must end it.
			ended = append(ended, ctx.Err() != nil)
		}
		left = append(left, ctx)
		return ended, nil
	})
	rondo.Activity("nested", func(ctx context.Context, _ any) (any, error) { return echo.Call(ctx, 1).Await() })

	rondo.Activity("get", func(_ context.Context, url string) (string, error) { return text(http.Get(url)) })
	rondo.Orchestrator("get", func(_ context.Context, url string) (string, error) { return text(http.Get(url)) })
	rondo.Activity("post", func(_ context.Context, url string) (string, error) {
		return text(new(http.Client).Post(url, "text/plain", strings.NewReader("ping")))
	})
	rondo.Activity("hurry", func(_ context.Context, url string) (bool, error) {
		_, err := text((&http.Client{Timeout: 20 * time.Millisecond}).Get(url))
		return errors.Is(err, context.DeadlineExceeded), nil
	})
	rondo.Activity("parallel", func(_ context.Context, urls []string) ([]string, error) {
		var g errgroup.Group
		texts := make([]string, len(urls))
		for i, url := range urls {
			g.Go(func() (err error) {
				texts[i], err = text(http.Get(url))
				return err
			})
		}
		return texts, g.Wait()
	})
}

func text(resp *http.Response, err error) (string, error) {
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	return fmt.Sprintf("%s %v %s", resp.Status, resp.Header.Values("X-Answer"), body), err
}

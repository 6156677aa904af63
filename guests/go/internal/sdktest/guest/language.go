package main

import (
	"context"
	cryptorand "crypto/rand"
	"errors"
	"fmt"
	"log"
	"log/slog"
	randv1 "math/rand"
	"math/rand/v2"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/rondohost/rondo/guests/go/rondo"
)

func init() {
	define("pipeline", pipeline)
	define("errgroup", group)
	define("clocks", clocks)
	define("shuffle", shuffle)
	define("random", random)
	define("logs", logs)
	define("many-draws", manyDraws)
	define("lone-timer", loneTimer)
	rondo.Orchestrator("allocate", allocate)
}

// manyDraws goes through several blocks of the runtime's generator at each delivery.
func manyDraws(ctx context.Context) (any, error) {
	distinct := map[uint64]bool{}
	for range 3 {
		for range 300 {
			distinct[rand.Uint64()] = true
		}
		if _, err := echo.Call(ctx, 1).Await(); err != nil {
			return nil, err
		}
	}
	return len(distinct), nil
}

// loneTimer waits with no other goroutine, first without a timer and then with one.
func loneTimer(ctx context.Context) (any, error) {
	began := time.Now()
	if _, err := echo.Call(ctx, 1).Await(); err != nil {
		return nil, err
	}
	never := rondo.Event[int](ctx, "never")
	time.AfterFunc(time.Hour, never.Cancel)
	_, err := never.Await()
	return []any{time.Since(began).Round(time.Minute).String(), errors.Is(err, context.Canceled)}, nil
}

// pipeline has three workers take jobs from a channel.
func pipeline(ctx context.Context) (any, error) {
	jobs := make(chan int)
	var (
		workers sync.WaitGroup
		mu      sync.Mutex
		sum     int
	)
	for range 3 {
		workers.Go(func() {
			for job := range jobs {
				n, _ := rondo.Call[int](ctx, "echo", job).Await()
				mu.Lock()
				time.Sleep(time.Minute)
				sum += n
				mu.Unlock()
			}
		})
	}
	for job := range 7 {
		jobs <- job
	}
	close(jobs)
	workers.Wait()
	return sum, nil
}

func group(ctx context.Context) (any, error) {
	g, ctx := errgroup.WithContext(ctx)
	g.SetLimit(2)
	g.Go(func() error {
		_, err := rondo.Event[any](ctx, "never").Await()
		return err
	})
	for _, name := range []string{"echo", "fail"} {
		g.Go(func() error {
			_, err := rondo.Call[any](ctx, name, "no").Await()
			return err
		})
	}
	return nil, g.Wait()
}

// clocks returns how much time had passed after each kind of wait.
func clocks(ctx context.Context) (any, error) {
	start := time.Now()
	notes := []string{start.UTC().Format(time.DateOnly)}
	note := func() { notes = append(notes, time.Since(start).String()) }

	time.Sleep(time.Hour)
	note()
	select {
	case <-time.After(time.Hour):
	case <-time.After(2 * time.Hour):
	}
	note()
	ticker := time.NewTicker(time.Hour)
	<-ticker.C
	<-ticker.C
	ticker.Stop()
	note()
	wait, cancel := context.WithTimeout(ctx, 72*time.Hour)
	defer cancel()
	<-wait.Done()
	note()
	return notes, nil
}

// shuffle schedules tasks in an order that a map and a select choose.
func shuffle(ctx context.Context) (any, error) {
	ready := make(chan int)
	close(ready)
	var order []any
	set := map[int]bool{}
	for i := range 12 {
		set[i] = true
	}
	for key := range set {
		select {
		case <-ready:
		case <-ready:
			key = -key
		}
		value, err := echo.Call(ctx, key).Await()
		if err != nil {
			return nil, err
		}
		order = append(order, value)
	}
	return order, nil
}

// random draws from each generator at the start, after a task and after a sleep.
func random(ctx context.Context) (any, error) {
	var drawn []string
	draw := func() { drawn = append(drawn, fmt.Sprint(randv1.Int63()), fmt.Sprint(rand.Int64()), cryptorand.Text()) }
	draw()
	_, err := echo.Call(ctx, drawn).Await()
	draw()
	time.Sleep(time.Second)
	draw()
	return drawn, err
}

// branch draws n numbers for nothing, and then one after a task and one after a sleep.
var _ = rondo.Orchestrator("branch", func(ctx context.Context, n int) ([]int, error) {
	waste := func() {
		for range n {
			rand.Int()
		}
	}
	waste()
	_, err := echo.Call(ctx, nil).Await()
	first := rand.Int()
	waste()
	time.Sleep(time.Second)
	return []int{first, rand.Int()}, err
})

func logs(ctx context.Context) (any, error) {
	fmt.Println("from fmt")
	log.Print("from log")
	slog.Warn("from slog", "order", 7)
	_, err := echo.Call(ctx, nil).Await()
	slog.Error("the end")
	return nil, err
}

var ballast []byte

func allocate(ctx context.Context, mib int) (any, error) {
	for step := range 4 {
		pieces := []int{1, 80}[step%2]
		for range pieces {
			ballast = make([]byte, mib<<20/pieces)
		}
		input := fmt.Sprint(step, rand.Int())
		if _, err := rondo.All(echo.Call(ctx, input), echo.Call(ctx, step)); err != nil {
			return nil, err
		}
		time.Sleep(time.Second)
	}
	return len(ballast), nil
}

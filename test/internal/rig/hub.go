// Package rig sets up what the scenario and fault tests run on: a hub on each
// kind of store, workers in this process or in their own, and a ledger outside
// them all, in which every start of an activity is counted.
package rig

import (
	"context"
	"crypto/rand"
	"flag"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/rondohost/rondo/host"
	"github.com/rondohost/rondo/host/store"
	"github.com/rondohost/rondo/host/store/memory"
	"github.com/rondohost/rondo/internal/azuretest"
	"github.com/rondohost/rondo/internal/stores"
	"github.com/rondohost/rondo/internal/testenv"
)

// Patience is how long a test waits for anything. Only a test that fails spends it.
const Patience = 2 * time.Minute

// Main runs a package's tests, by default so many at once that their waiting overlaps.
func Main(m *testing.M, parallel int) {
	_ = flag.Set("test.parallel", strconv.Itoa(parallel)) // The command line is parsed later, and wins.
	os.Exit(m.Run())
}

// A Site is where a hub is stored.
type Site struct {
	// Open opens the hub as another process would, until the test ends.
	Open func() store.Store
	// Address and Hub are what the command takes as --store and --hub.
	Address, Hub string
}

// A Kind is a kind of store.
type Kind struct {
	Name string
	New  func(*testing.T) Site
}

// Durable are the stores that several processes can share.
var Durable = []Kind{
	{"sqlite", func(t *testing.T) Site { return At(t, filepath.Join(t.TempDir(), "rondo.db"), "") }},
	{"postgres", sharedPostgres},
	{"azure", func(t *testing.T) Site { return Azure(t, azuretest.NewHub(t), nil) }},
}

func inMemory(*testing.T) Site {
	s := memory.New(store.Config{})
	return Site{Open: func() store.Store { return s }}
}

// At returns the site of a hub in a store, both named as the command takes them.
func At(t *testing.T, address, hub string) Site {
	parsed, err := stores.Parse(address)
	Must(t, err)
	return Site{Address: address, Hub: hub, Open: func() store.Store {
		s, err := parsed.Create(t.Context(), store.Config{Hub: hub})
		Must(t, err)
		t.Cleanup(func() { _ = s.Close() })
		return s
	}}
}

func sharedPostgres(t *testing.T) Site {
	url, hub := testenv.Need(t, "RONDO_TEST_POSTGRES", "a PostgreSQL server"), "test"+strings.ToLower(rand.Text())
	t.Cleanup(func() {
		ctx := context.Background()
		conn, err := pgx.Connect(ctx, url)
		Must(t, err)
		defer conn.Close(ctx)
		_, err = conn.Exec(ctx, "DROP SCHEMA IF EXISTS rondo_"+hub+" CASCADE")
		Must(t, err)
	})
	return At(t, url, hub)
}

// Azure returns the site of a hub whose calls go through a transport, which may be nil.
func Azure(t *testing.T, hub azuretest.Hub, through *azuretest.Transport) Site {
	return Site{Address: "azure:" + hub.ConnectionString, Hub: hub.Config.Hub, Open: func() store.Store { return hub.Open(t, through) }}
}

// A Hub is one test's hub, with a client that belongs to no worker. Its methods
// that return no error fail the test instead.
type Hub struct {
	*host.Client
	Site
	Store  store.Store
	Ledger *Ledger

	t        *testing.T
	journal  *journal
	witness  *witness
	scripts  sync.Map // of Scripts, by their version
	standard []byte   // the module with the standard orchestrators
	deployed map[string]bool

	// These are set if the workers are processes.
	program      string
	ledgerServer *httptest.Server
}

// New returns a hub whose workers run in this process.
func New(t *testing.T, site Site) *Hub {
	h := &Hub{Site: site, Store: site.Open(), Ledger: newLedger(t), t: t, journal: newJournal(t), deployed: map[string]bool{}}
	h.Client = host.NewClient(h.Store, loader{hub: h})
	t.Cleanup(h.Close)
	h.standard = h.Module("standard", nil)
	return h
}

// OnEachStore runs a test on every kind of store, with workers in this process.
func OnEachStore(t *testing.T, test func(*testing.T, *Hub)) {
	t.Parallel()
	for _, kind := range append([]Kind{{"memory", inMemory}}, Durable...) {
		t.Run(kind.Name, func(t *testing.T) {
			t.Parallel()
			test(t, New(t, kind.New(t)))
		})
	}
}

// WithProcessesToo is [OnEachStore], and then again with each worker a "rondo serve".
func WithProcessesToo(t *testing.T, test func(*testing.T, *Hub)) {
	OnEachStore(t, test)
	for _, kind := range Durable {
		t.Run(kind.Name+"-processes", func(t *testing.T) {
			t.Parallel()
			test(t, NewWithProcesses(t, kind.New(t)))
		})
	}
}

// Must fails the test at an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Until waits for a condition, which it looks at ever less often.
func Until(t testing.TB, what string, holds func() bool) {
	t.Helper()
	deadline := time.Now().Add(Patience)
	for pause := 2 * time.Millisecond; !holds(); pause = min(pause+pause/2, 250*time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain until %s", what)
		}
		time.Sleep(pause)
	}
}

// Context returns a context that ends with the test, or when patience does.
func Context(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), Patience)
	t.Cleanup(cancel)
	return ctx
}

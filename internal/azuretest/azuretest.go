// Package azuretest opens hubs for tests, on the account that the connection
// string in RONDO_TEST_AZURE names, through a [Transport].
package azuretest

import (
	"context"
	"crypto/rand"
	"net/http"
	"strings"
	"testing"

	"github.com/rondohost/rondo/host/store"
	"github.com/rondohost/rondo/host/store/azure"
	"github.com/rondohost/rondo/internal/azureaccount"
	"github.com/rondohost/rondo/internal/testenv"
)

// A Hub is a hub of one test's own.
type Hub struct {
	ConnectionString string
	Config           store.Config
}

// NewHub names a new hub with the default number of partitions, and deletes it
// when the test ends. It skips the test if there is no account.
func NewHub(t testing.TB) Hub {
	t.Helper()
	h := Hub{
		ConnectionString: testenv.Need(t, "RONDO_TEST_AZURE", "Azurite or a storage account"),
		Config:           store.Config{Hub: "test" + strings.ToLower(rand.Text()[:16])},
	}
	if !strings.Contains(h.ConnectionString, ";") && !strings.EqualFold(h.ConnectionString, "UseDevelopmentStorage=true") {
		t.Fatal("RONDO_TEST_AZURE must be a connection string: tests never sign in with an identity")
	}
	t.Cleanup(func() {
		hub, err := azureaccount.Connect(h.ConnectionString, h.Config.Hub, &http.Client{Transport: new(Transport)}, nil)
		if err == nil {
			err = hub.Delete(context.Background(), store.DefaultPartitions)
		}
		if err != nil {
			t.Errorf("delete hub %s: %v", h.Config.Hub, err)
		}
	})
	return h
}

// Open opens the hub as a process of its own would, and closes it when the test
// ends. The test fails if a call broke one of the service's limits. A nil
// transport stands for a new one.
func (h Hub) Open(t testing.TB, through *Transport) *azure.Store {
	t.Helper()
	if through == nil {
		through = new(Transport)
	}
	s, err := azure.Options{Transport: through}.Open(context.Background(), h.ConnectionString, h.Config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := s.Close(); err != nil {
			t.Error(err)
		}
		if err := through.Broken(); err != nil {
			t.Errorf("Azure would have refused a call: %v", err)
		}
	})
	return s
}

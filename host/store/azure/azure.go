// Package azure keeps a hub in an Azure Storage account: the truth in one
// table, hints in queues, and modules and large payloads in blobs.
//
// A transaction spans one partition key, so each of the hub's partitions is
// one, and holds its fence, its instances and their indexes (keys.go). Four
// rules make the contract hold with nothing but compare-and-swap on rows:
//
//  1. Every change replaces its instance's head row, on the condition of its
//     ETag. A commit replaces the partition's fence row in the same way.
//  2. An item and its index row change in one transaction, on the condition of
//     the ETag of one of them. Workers touch nothing else, so they do not
//     contend with the partition's owner for the head.
//  3. A change that is too big for a transaction is written to a blob, and takes
//     effect when the head points to that. Whoever reads such a head finishes
//     the work first (intent.go). A purge goes the same way.
//  4. A remembered row serves only as the condition of a write, never as an
//     answer. So a chain of commits reads nothing, and a stale memory costs a retry.
package azure

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"

	"github.com/rondohost/rondo/host/store"
	"github.com/rondohost/rondo/host/store/internal/hub"
	"github.com/rondohost/rondo/internal/azureaccount"
)

const (
	// format is the version of everything that is stored: keys, rows, blobs and hints.
	format = 1

	openTimeout  = 15 * time.Second
	closeTimeout = 5 * time.Second
)

var errClosed = errors.New("the store is closed")

// A Store is a hub in an Azure Storage account.
type Store struct {
	shared     *table // the settings, the records and the board
	partitions []*partition
	blobs      blobs
	news       *news
	client     *http.Client
	close      sync.Once
	stop       context.CancelCauseFunc
}

var _ store.Store = (*Store)(nil)

// Options are for a program that needs more control than [Open] gives.
type Options struct {
	// Credential signs in to an account URL. By default it is azidentity's default chain.
	Credential azcore.TokenCredential
	// Transport carries every call to the account.
	Transport http.RoundTripper
}

// Open opens a hub, and by default makes it if it is new. The account is given by
// a connection string, or by its URL, such as https://NAME.blob.core.windows.net.
func Open(ctx context.Context, connectionStringOrURL string, config store.Config) (*Store, error) {
	return Options{}.Open(ctx, connectionStringOrURL, config)
}

// Open is like the function [Open], with these options.
func (o Options) Open(ctx context.Context, connectionStringOrURL string, config store.Config) (*Store, error) {
	config.Hub = cmp.Or(config.Hub, hub.Default)
	s, err := o.open(ctx, connectionStringOrURL, config)
	if err != nil {
		return nil, fmt.Errorf("open hub %q in Azure Storage: %w", config.Hub, err)
	}
	return s, nil
}

func (o Options) open(ctx context.Context, where string, config store.Config) (*Store, error) {
	partitions, err := hub.Partitions(config)
	if err != nil {
		return nil, err
	}
	if o.Transport == nil {
		o.Transport = &http.Transport{Proxy: http.ProxyFromEnvironment, MaxIdleConnsPerHost: 64, IdleConnTimeout: time.Minute}
	}
	client := &http.Client{Transport: o.Transport}
	clients, err := azureaccount.Connect(where, config.Hub, client, o.Credential)
	if err != nil {
		return nil, err
	}

	life, stop := context.WithCancelCause(context.WithoutCancel(ctx))
	remembered := new(cache)
	newTable := func(key string) *table { return &table{client: clients.Table, key: key, cache: remembered, life: life} }
	s := &Store{shared: newTable("hub"), blobs: blobs{clients.Container}, client: client, stop: stop}
	s.news = newNews(life, clients, s.shared)

	limited, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	if partitions, err = s.agree(limited, clients, config, partitions); err != nil {
		if limited.Err() != nil && ctx.Err() == nil {
			err = fmt.Errorf("cannot reach the storage account: no answer in %v", openTimeout)
		}
		_ = s.Close()
		return nil, err
	}
	for i := range partitions {
		s.partitions = append(s.partitions, &partition{
			table: newTable(fmt.Sprintf("p%02d", i)), topic: store.Topic(i), blobs: s.blobs, news: s.news,
		})
	}
	return s, nil
}

// settings are what is fixed when a hub is made. Their row is written last, so
// whoever finds it finds the queues and the container too.
type settings struct{ Format, Partitions int }

// agree checks the hub or makes it, and returns the number of its partitions.
func (s *Store) agree(ctx context.Context, clients *azureaccount.Hub, config store.Config, partitions int) (int, error) {
	for {
		found, err := read[settings](ctx, s.shared, settingsKey)
		switch {
		case err != nil && azureaccount.Code(err) != "TableNotFound":
			return 0, err
		case found != nil:
			return found.v.Partitions, hub.Stored(found.v).Check(format, config)
		case config.MustExist:
			return 0, hub.ErrMissing
		}

		if err := clients.Create(ctx, partitions); err != nil {
			return 0, err
		}
		fresh := settings{Format: format, Partitions: partitions}
		if err := s.shared.write(ctx, insert(settingsKey, fresh)); !errors.Is(err, errMoved) {
			return partitions, err
		}
	}
}

// Close sends the hints that are still waiting, and ends the store's work.
func (s *Store) Close() error {
	s.close.Do(func() {
		giveUp := time.AfterFunc(closeTimeout, func() { s.stop(errClosed) })
		defer giveUp.Stop()
		s.news.finish()
		s.stop(errClosed)
		s.client.CloseIdleConnections()
	})
	return nil
}

// Partitions implements [store.Partitions].
func (s *Store) Partitions() int { return len(s.partitions) }

// A partition is one partition key of the table, and what is needed to work on it.
type partition struct {
	*table
	topic store.Topic
	blobs blobs
	news  *news
	// turns keeps this process's goroutines from racing each other for a row.
	// It saves calls; safety never depends on it.
	turns turns
}

func (s *Store) partitionOf(id string) *partition {
	return s.partitions[store.PartitionOf(id, len(s.partitions))]
}

func (s *Store) partition(n int) (*partition, error) {
	if n < 0 || n >= len(s.partitions) {
		return nil, fmt.Errorf("partition %d: the hub has %d", n, len(s.partitions))
	}
	return s.partitions[n], nil
}

// Package azureaccount signs in to a storage account, and names what a hub keeps there.
package azureaccount

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/Azure/azure-sdk-for-go/sdk/data/aztables"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/service"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azqueue/v2"
	"golang.org/x/sync/errgroup"

	"github.com/rondohost/rondo/host/store"
)

// CallTimeout is a little more than the 30 s for which the service may work on a call.
const CallTimeout = 35 * time.Second

var retry = policy.RetryOptions{MaxRetries: 4, RetryDelay: 50 * time.Millisecond, TryTimeout: CallTimeout}

// Moving returns a context whose calls have the time to move so many bytes, at
// half a megabyte a second.
func Moving(ctx context.Context, bytes int) context.Context {
	patient := retry
	patient.TryTimeout += time.Duration(bytes) * 2 * time.Microsecond
	return policy.WithRetryOptions(ctx, patient)
}

var hubName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,62}$`)

// A Hub holds the clients of one hub's table, container and queues.
type Hub struct {
	Table     *aztables.Client
	Container *container.Client

	queues *azqueue.ServiceClient
	stem   string
}

// Connect makes a hub's clients, without calling the service. The credential
// is for an account URL; nil means azidentity's default chain.
func Connect(where, hub string, client *http.Client, credential azcore.TokenCredential) (*Hub, error) {
	if !hubName.MatchString(hub) {
		return nil, errors.New("a hub's name is 1 to 63 letters, digits, dashes and underscores, and begins with a letter or digit")
	}
	a, err := parse(where)
	if err != nil {
		return nil, err
	}
	options := azcore.ClientOptions{Transport: client, Retry: retry}
	tableOptions := &aztables.ClientOptions{ClientOptions: options}
	queueOptions := &azqueue.ClientOptions{ClientOptions: options}
	blobOptions := &service.ClientOptions{ClientOptions: options}

	var (
		h      = &Hub{stem: stem(hub)}
		tables *aztables.ServiceClient
		blobs  *service.Client
		errs   [6]error
	)
	switch {
	case a.signed:
		tables, errs[0] = aztables.NewServiceClientWithNoCredential(a.endpoints["Table"], tableOptions)
		h.queues, errs[1] = azqueue.NewServiceClientWithNoCredential(a.endpoints["Queue"], queueOptions)
		blobs, errs[2] = service.NewClientWithNoCredential(a.endpoints["Blob"], blobOptions)
	case a.key != "":
		var (
			tableKey *aztables.SharedKeyCredential
			queueKey *azqueue.SharedKeyCredential
			blobKey  *service.SharedKeyCredential
		)
		tableKey, errs[0] = aztables.NewSharedKeyCredential(a.name, a.key)
		queueKey, errs[1] = azqueue.NewSharedKeyCredential(a.name, a.key)
		blobKey, errs[2] = service.NewSharedKeyCredential(a.name, a.key)
		tables, errs[3] = aztables.NewServiceClientWithSharedKey(a.endpoints["Table"], tableKey, tableOptions)
		h.queues, errs[4] = azqueue.NewServiceClientWithSharedKeyCredential(a.endpoints["Queue"], queueKey, queueOptions)
		blobs, errs[5] = service.NewClientWithSharedKeyCredential(a.endpoints["Blob"], blobKey, blobOptions)
	default:
		if credential == nil {
			credential, errs[0] = azidentity.NewDefaultAzureCredential(nil)
		}
		credential = briefCredential{credential}
		tables, errs[1] = aztables.NewServiceClient(a.endpoints["Table"], credential, tableOptions)
		h.queues, errs[2] = azqueue.NewServiceClient(a.endpoints["Queue"], credential, queueOptions)
		blobs, errs[3] = service.NewClient(a.endpoints["Blob"], credential, blobOptions)
	}
	if err := errors.Join(errs[:]...); err != nil {
		return nil, Explain(err)
	}
	h.Table = tables.NewClient("rondo" + h.stem)
	h.Container = blobs.NewContainerClient("rondo-" + h.stem)
	return h, nil
}

// stem returns a hub's name in the one alphabet that tables, queues and
// containers share. A name that does not fit it gets a hash, to stay distinct.
func stem(hub string) string {
	plain := strings.ToLower(strings.NewReplacer("-", "", "_", "").Replace(hub))
	plain = plain[:min(len(plain), 32)]
	if plain == hub {
		return hub
	}
	sum := sha256.Sum256([]byte(hub))
	return fmt.Sprintf("%s%x", plain, sum[:4])
}

// Queue returns a partition's control queue, or for [store.TopicActivities] the work-item queue.
func (h *Hub) Queue(topic store.Topic) *azqueue.QueueClient {
	if topic == store.TopicActivities {
		return h.queues.NewQueueClient("rondo-" + h.stem + "-workitems")
	}
	return h.queues.NewQueueClient(fmt.Sprintf("rondo-%s-control-%02d", h.stem, topic))
}

// Create makes whatever is missing of the table, the container and the queues.
func (h *Hub) Create(ctx context.Context, partitions int) error {
	unlessExists := func(_ any, err error) error {
		if err = Explain(err); strings.HasSuffix(Code(err), "AlreadyExists") {
			return nil
		}
		return err
	}
	var g errgroup.Group
	g.Go(func() error { return unlessExists(h.Table.CreateTable(ctx, nil)) })
	g.Go(func() error { return unlessExists(h.Container.Create(ctx, nil)) })
	for topic := store.TopicActivities; int(topic) < partitions; topic++ {
		g.Go(func() error { return unlessExists(h.Queue(topic).Create(ctx, nil)) })
	}
	return g.Wait()
}

// Delete removes whatever there is of the table, the container and the queues.
func (h *Hub) Delete(ctx context.Context, partitions int) error {
	unlessGone := func(_ any, err error) error {
		if err = Explain(err); Status(err) == http.StatusNotFound {
			return nil
		}
		return err
	}
	var g errgroup.Group
	g.Go(func() error { return unlessGone(h.Table.Delete(ctx, nil)) })
	g.Go(func() error { return unlessGone(h.Container.Delete(ctx, nil)) })
	for topic := store.TopicActivities; int(topic) < partitions; topic++ {
		g.Go(func() error { return unlessGone(h.Queue(topic).Delete(ctx, nil)) })
	}
	return g.Wait()
}

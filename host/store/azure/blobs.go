package azure

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/streaming"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azblob/container"

	"github.com/rondohost/rondo/host/store"
	"github.com/rondohost/rondo/internal/azureaccount"
)

const (
	// inlineBytesMax is the largest payload that stays in its row.
	inlineBytesMax = 32 << 10
	// unknownSize is taken for the size of a blob that no row describes.
	unknownSize = 256 << 20
	// rereadsMax is how often a read starts again because a blob has gone.
	rereadsMax = 12
)

// errBlobGone means that a row pointed to a blob that is not there. Most likely
// the row has changed since it was read.
var errBlobGone = errors.New("a blob is missing")

// A payload is bytes in a row, or the name of the blob that has them. A blob is
// written before its row, under a new name, and never changes.
type payload struct {
	Bytes []byte `json:",omitempty"`
	Blob  string `json:",omitempty"`
	Size  int    `json:",omitempty"` // of the blob
}

type blobs struct{ container *container.Client }

func (b blobs) upload(ctx context.Context, name string, data []byte) error {
	_, err := b.container.NewBlockBlobClient(name).Upload(azureaccount.Moving(ctx, len(data)), streaming.NopCloser(bytes.NewReader(data)), nil)
	return azureaccount.Explain(err)
}

// download returns a blob that is expected to have up to size bytes.
func (b blobs) download(ctx context.Context, name string, size int) ([]byte, error) {
	ctx = azureaccount.Moving(ctx, size)
	resp, err := b.container.NewBlobClient(name).DownloadStream(ctx, nil)
	if err = azureaccount.Explain(err); azureaccount.Code(err) == "BlobNotFound" {
		return nil, fmt.Errorf("%w: %s", errBlobGone, name)
	} else if err != nil {
		return nil, err
	}
	body := resp.NewRetryReader(ctx, nil)
	defer body.Close()
	var data bytes.Buffer
	if resp.ContentLength != nil {
		data.Grow(int(*resp.ContentLength) + bytes.MinRead)
	}
	if _, err := io.Copy(&data, body); err != nil {
		return nil, azureaccount.Explain(err)
	}
	return data.Bytes(), nil
}

func (b blobs) delete(ctx context.Context, name string) error {
	_, err := b.container.NewBlobClient(name).Delete(ctx, nil)
	if err = azureaccount.Explain(err); azureaccount.Code(err) == "BlobNotFound" {
		return nil
	}
	return err
}

// stow makes a payload of data, with a blob in the folder if it is large.
func (b blobs) stow(ctx context.Context, folder string, data []byte) (payload, error) {
	if len(data) <= inlineBytesMax {
		return payload{Bytes: data}, nil
	}
	name := folder + rand.Text()
	return payload{Blob: name, Size: len(data)}, b.upload(ctx, name, data)
}

func (b blobs) fetch(ctx context.Context, p payload) ([]byte, error) {
	if p.Blob == "" {
		return p.Bytes, nil
	}
	return b.download(ctx, p.Blob, p.Size)
}

// discard deletes the blobs of payloads that no row points to. Those that it
// fails to delete go when their instance is purged.
func (b blobs) discard(ctx context.Context, payloads ...payload) {
	var names []string
	for _, p := range payloads {
		if p.Blob != "" {
			names = append(names, p.Blob)
		}
	}
	_, _ = parallel(names, func(name string) (any, error) { return nil, b.delete(ctx, name) })
}

// empty deletes every blob in a folder.
func (b blobs) empty(ctx context.Context, folder string) error {
	for pager := b.container.NewListBlobsFlatPager(&container.ListBlobsFlatOptions{Prefix: &folder}); pager.More(); {
		resp, err := pager.NextPage(ctx)
		if err != nil {
			return azureaccount.Explain(err)
		}
		_, err = parallel(resp.Segment.BlobItems, func(it *container.BlobItem) (any, error) { return nil, b.delete(ctx, *it.Name) })
		if err != nil {
			return err
		}
	}
	return nil
}

// reread repeats a read that finds a blob gone from under its row.
func reread[T any](ctx context.Context, f func() (T, error)) (T, error) {
	for try := 1; ; try++ {
		v, err := f()
		if !errors.Is(err, errBlobGone) || try == rereadsMax {
			return v, err
		}
		if err := pause(ctx, try); err != nil {
			return v, err
		}
	}
}

func (b blobs) stowItem(ctx context.Context, folder string, from store.Item) (it item, err error) {
	it = item{Item: from, Folder: folder}
	if it.Due = exact(from.Due); !it.open() {
		it.Claim = store.Claim{}
	}
	if it.Body, err = b.stow(ctx, folder, from.Body); err != nil {
		return it, err
	}
	it.Progress, err = b.stow(ctx, folder, from.Progress)
	return it, err
}

func (b blobs) fetchItem(ctx context.Context, from item) (it store.Item, err error) {
	it = from.Item
	if it.Body, err = b.fetch(ctx, from.Body); err != nil {
		return it, err
	}
	it.Progress, err = b.fetch(ctx, from.Progress)
	return it, err
}

func (b blobs) fetchItems(ctx context.Context, from []item) ([]store.Item, error) {
	return parallel(from, func(it item) (store.Item, error) { return b.fetchItem(ctx, it) })
}

func (b blobs) stowHead(ctx context.Context, folder string, from store.Instance) (h head, err error) {
	h = head{Instance: from, Folder: folder}
	h.Created, h.Updated, h.Ended = exact(from.Created), exact(from.Updated), exact(from.Ended)
	h.State, err = b.stow(ctx, folder, from.State)
	return h, err
}

func (b blobs) fetchHead(ctx context.Context, from head) (inst store.Instance, err error) {
	inst = from.Instance
	inst.State, err = b.fetch(ctx, from.State)
	return inst, err
}

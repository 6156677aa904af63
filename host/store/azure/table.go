package azure

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/data/aztables"

	"github.com/rondohost/rondo/internal/azureaccount"
)

const (
	pageRowsMax = 1000
	// columnBytesMax keeps a string within the service's 32,768 UTF-16 units.
	columnBytesMax = 32_000
)

// A table is the rows of one partition key.
type table struct {
	client *aztables.Client
	key    string
	cache  *cache
	life   context.Context // ends when the store is closed

	mu      sync.Mutex
	waiting []*request
	writing bool
}

// A row is an entity. Its value is JSON, spread over the columns V0, V1 and so
// on. The tag is the one column that filters look at.
type row struct {
	key     string
	etag    azcore.ETag
	tag     string
	value   []byte
	written time.Time // by the service's clock
}

func (t *table) encode(r row) []byte {
	entity := map[string]string{"PartitionKey": t.key, "RowKey": r.key, "Tag": r.tag}
	for i, rest := 0, r.value; len(rest) > 0; i++ {
		n := min(len(rest), columnBytesMax)
		for n < len(rest) && !utf8.RuneStart(rest[n]) {
			n--
		}
		entity["V"+strconv.Itoa(i)], rest = string(rest[:n]), rest[n:]
	}
	return marshal(entity)
}

func decode(entity []byte) (row, error) {
	var columns map[string]string
	if err := json.Unmarshal(entity, &columns); err != nil {
		return row{}, fmt.Errorf("the table has a row that rondo did not write: %w", err)
	}
	r := row{key: columns["RowKey"], etag: azcore.ETag(columns["odata.etag"]), tag: columns["Tag"]}
	for i := 0; columns["V"+strconv.Itoa(i)] != ""; i++ {
		r.value = append(r.value, columns["V"+strconv.Itoa(i)]...)
	}
	var err error
	r.written, err = time.Parse(time.RFC3339Nano, columns["Timestamp"])
	if err != nil || r.etag == "" {
		return row{}, fmt.Errorf("row %q came without its time or its ETag", r.key)
	}
	return r, nil
}

// marshal encodes one of this package's own types, which cannot fail while
// times stay within the contract's range.
func marshal(v any) []byte {
	data, err := json.Marshal(v)
	if err != nil {
		panic(fmt.Sprintf("azure: encode %T: %v", v, err))
	}
	return data
}

// kept is a row with its value decoded. A nil *kept is a row that does not exist.
type kept[T any] struct {
	row
	v T
}

func parse[T any](r row) (*kept[T], error) {
	k := &kept[T]{row: r}
	if err := json.Unmarshal(r.value, &k.v); err != nil {
		return nil, fmt.Errorf("row %q is damaged: %w", r.key, err)
	}
	return k, nil
}

// condition returns what a [swap] needs to succeed only on this state of the row.
func (k *kept[T]) condition() azcore.ETag {
	if k == nil {
		return ""
	}
	return k.etag
}

// read asks the service for a row, and remembers the answer.
func read[T any](ctx context.Context, t *table, key string) (*kept[T], error) {
	if err := context.Cause(t.life); err != nil {
		return nil, err
	}
	resp, err := t.client.GetEntity(ctx, t.key, key, nil)
	if err = azureaccount.Explain(err); azureaccount.Status(err) == http.StatusNotFound && azureaccount.Code(err) != "TableNotFound" {
		t.cache.forget(t.key, key)
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	r, err := decode(resp.Value)
	if err != nil {
		return nil, err
	}
	t.cache.keep(t.key, r)
	return parse[T](r)
}

// recall returns a row as this process last saw it, or nil.
func recall[T any](t *table, key string) *kept[T] {
	r, ok := t.cache.get(t.key, key)
	if !ok {
		return nil
	}
	k, _ := parse[T](r) // A damaged row is as good as forgotten, and reading it reports why.
	return k
}

// find returns a row for which ok holds, from memory if it can. It returns nil
// only when the service has just said that there is no such row.
func find[T any](ctx context.Context, t *table, key string, ok func(T) bool) (*kept[T], error) {
	if k := recall[T](t, key); k != nil && ok(k.v) {
		return k, nil
	}
	k, err := read[T](ctx, t, key)
	if k == nil || !ok(k.v) {
		return nil, err
	}
	return k, nil
}

// A scan reads the rows with keys in [from, to), a page at a time. One page is a
// snapshot; several are not.
type scan struct {
	from, to string
	where    string // a further condition
	rows     int    // in a page, at most

	done               bool
	pages              int
	nextTable, nextRow *string
}

func prefixed(prefix string) *scan { return &scan{from: prefix, to: past(prefix)} }

// next returns the next page, which may be empty although more follow.
func (t *table) next(ctx context.Context, s *scan) ([]row, error) {
	if err := context.Cause(t.life); err != nil {
		return nil, err
	}
	filter := fmt.Sprintf("PartitionKey eq '%s' and RowKey ge '%s' and RowKey lt '%s'", t.key, s.from, s.to)
	if s.where != "" {
		filter += " and " + s.where
	}
	options := &aztables.ListEntitiesOptions{Filter: &filter, NextPartitionKey: s.nextTable, NextRowKey: s.nextRow}
	if s.rows > 0 {
		options.Top = new(int32(min(s.rows, pageRowsMax)))
	}
	pager := t.client.NewListEntitiesPager(options)
	resp, err := pager.NextPage(ctx)
	if err != nil {
		return nil, azureaccount.Explain(err)
	}
	s.pages++
	s.nextTable, s.nextRow, s.done = resp.NextPartitionKey, resp.NextRowKey, !pager.More()
	rows := make([]row, len(resp.Entities))
	for i, entity := range resp.Entities {
		if rows[i], err = decode(entity); err != nil {
			return nil, err
		}
	}
	return rows, nil
}

// all returns the rest of a scan.
func (t *table) all(ctx context.Context, s *scan) ([]row, error) {
	var rows []row
	for !s.done {
		more, err := t.next(ctx, s)
		if err != nil {
			return nil, err
		}
		rows = append(rows, more...)
	}
	return rows, nil
}

// each calls f with the rows of a scan, until it returns false.
func each[T any](ctx context.Context, t *table, s *scan, f func(*kept[T]) bool) error {
	for !s.done {
		rows, err := t.next(ctx, s)
		if err != nil {
			return err
		}
		for _, r := range rows {
			if k, err := parse[T](r); err != nil || !f(k) {
				return err
			}
		}
	}
	return nil
}

// collect returns the rows of a scan, decoded.
func collect[T any](ctx context.Context, t *table, s *scan) ([]*kept[T], error) {
	var rows []*kept[T]
	err := each(ctx, t, s, func(k *kept[T]) bool {
		rows = append(rows, k)
		return true
	})
	return rows, err
}

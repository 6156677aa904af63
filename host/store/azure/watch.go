package azure

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/storage/azqueue/v2"

	"github.com/rondohost/rondo/host/store"
	"github.com/rondohost/rondo/host/store/internal/hint"
	"github.com/rondohost/rondo/internal/azureaccount"
)

const (
	// The board is polled at a quarter of the time for which it has been quiet, within these bounds.
	pollMin = 100 * time.Millisecond
	pollMax = 2 * time.Second
	// overlap allows for rows that become visible a little later than their timestamps.
	overlap = time.Second
	// headStart is how long the process that took a message has the news to itself.
	headStart = time.Second

	messagesMax = 32 // in one call
)

// Watch implements [store.Store].
func (s *Store) Watch(ctx context.Context, topic store.Topic, f func(id string)) {
	n := s.news
	n.count(topic, 1)
	defer n.count(topic, -1)
	n.expect()
	n.listening.Do(func() { go n.listen() })
	n.local.Watch(ctx, topic, f)
}

func (n *news) count(topic store.Topic, watchers int) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.watchers[topic] += watchers; n.watchers[topic] == 0 {
		delete(n.watchers, topic)
	}
}

// expect makes polling brisk again.
func (n *news) expect() {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.stirred = time.Now()
	signal(n.stir)
}

// listen polls the board while anything is watched, until the store closes.
func (n *news) listen() {
	r := reader{news: n, marks: map[string]mark{}}
	var polled time.Time
	for {
		n.mu.Lock()
		interval := min(max(polled.Sub(n.stirred)/4, pollMin), pollMax)
		watched := len(n.watchers) > 0
		n.mu.Unlock()

		var due <-chan time.Time
		if watched {
			due = time.After(time.Until(polled.Add(interval)))
		}
		select {
		case <-n.life.Done():
			return
		case <-n.stir:
		case <-due:
			r.poll()
			polled = time.Now()
		}
	}
}

// A reader knows how far it has read the board.
type reader struct {
	*news
	marks  map[string]mark // by row key
	newest time.Time       // the latest timestamp that it has seen
	begun  bool
}

type mark struct {
	etag   azcore.ETag
	writer string
	next   int
}

// poll reads the notes that have changed, and acts on their new entries.
func (r *reader) poll() {
	ctx, cancel := context.WithTimeout(r.life, azureaccount.CallTimeout)
	defer cancel()
	changed := prefixed(boardPrefix)
	if !r.newest.IsZero() {
		changed.where = "Timestamp gt datetime'" + r.newest.Add(-overlap).UTC().Format("2006-01-02T15:04:05.000Z") + "'"
	}
	notes, err := collect[note](ctx, r.board, changed)
	if err != nil {
		return // The next poll sees the same notes.
	}

	r.mu.Lock()
	watched := slices.Collect(maps.Keys(r.watchers))
	r.mu.Unlock()
	named := map[store.Topic]bool{}
	for _, n := range notes {
		for _, e := range r.unread(n, watched) {
			if !slices.Contains(watched, e.Topic) {
				continue
			}
			if e.Topic != hint.Records {
				r.expect()
			}
			if e.Topic == hint.Records || e.Topic == store.TopicEnded {
				r.deliver(e.Topic, e.ID)
			} else {
				named[e.Topic] = true
			}
		}
	}
	r.begun = true
	_, _ = parallel(slices.Collect(maps.Keys(named)), func(topic store.Topic) (any, error) {
		if !r.receive(ctx, topic) {
			r.hintLater(topic)
		}
		return nil, nil
	})
}

// unread returns a note's new entries, and marks them as read. If some were
// dropped unread, it adds one for each watched topic in their place.
func (r *reader) unread(n *kept[note], watched []store.Topic) (entries []entry) {
	old := r.marks[n.key]
	r.marks[n.key] = mark{etag: n.etag, writer: n.v.Writer, next: n.v.First + len(n.v.Entries)}
	if n.written.After(r.newest) {
		r.newest = n.written
	}
	switch {
	case n.etag == old.etag || n.v.Writer == r.writer:
		return nil
	case n.key == recordNoteKey:
		return []entry{{Topic: hint.Records}}
	case n.v.Writer != old.writer:
		old.next = 0
	}
	if old.next < n.v.First && r.begun {
		for _, topic := range watched {
			entries = append(entries, entry{Topic: topic})
		}
	}
	return append(entries, n.v.Entries[min(max(old.next-n.v.First, 0), len(n.v.Entries)):]...)
}

// receive delivers the hints in a topic's queue, and reports whether it surely got some.
func (n *news) receive(ctx context.Context, topic store.Topic) (got bool) {
	for {
		resp, err := n.hub.Queue(topic).DequeueMessages(ctx, &azqueue.DequeueMessagesOptions{
			NumberOfMessages: new(int32(messagesMax)), VisibilityTimeout: new(int32(messageHiddenSeconds)),
		})
		if err != nil {
			return false
		}
		for _, m := range resp.Messages {
			got = true
			for _, id := range hintsIn(m.MessageText) {
				n.deliver(topic, id)
			}
		}
		if len(resp.Messages) < messagesMax {
			return got
		}
	}
}

// hintsIn returns the ids in a message. One that cannot be read is still a hint.
func hintsIn(text *string) (ids []string) {
	if text != nil {
		if data, err := base64.StdEncoding.DecodeString(*text); err == nil && json.Unmarshal(data, &ids) == nil {
			return ids
		}
	}
	return []string{""}
}

// hintLater follows up on a message that went elsewhere. It may be lost, or with
// a worker that is full, or does not have the activity's name.
func (n *news) hintLater(topic store.Topic) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.missed[topic] {
		return
	}
	n.missed[topic] = true
	time.AfterFunc(headStart, func() {
		n.mu.Lock()
		delete(n.missed, topic)
		n.mu.Unlock()
		n.deliver(topic, "")
	})
}

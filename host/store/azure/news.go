package azure

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	mathrand "math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/storage/azqueue/v2"

	"github.com/rondohost/rondo/host/store"
	"github.com/rondohost/rondo/host/store/internal/hint"
	"github.com/rondohost/rondo/internal/azureaccount"
)

const (
	// boardRows bounds the board, however many processes come and go.
	boardRows = 512
	// noteAge is for how long a note repeats an entry, for a reader that is slow.
	noteAge = 10 * time.Second
	// noteTriesMax is how often a note is sent, since nothing else may come to repeat it.
	noteTriesMax = 3
	// hintBytesMax keeps a message, in base64, within the service's 64 KiB. A note has the same limit.
	hintBytesMax = 24 << 10

	// A message is never deleted: it expires while the receiver keeps it hidden.
	// The REST reference allows that for Get Messages, whatever the SDK's comment says.
	messageLifeSeconds   = 60
	messageHiddenSeconds = 120

	// After sending some hints a process waits so long for each, to gather more.
	gatherEach = 30 * time.Millisecond
	gatherMax  = 300 * time.Millisecond
)

// news carries hints between processes.
//
// A hint for a partition's owner, or for any one worker, is a message in that
// topic's queue. But a queue has to be polled, each for itself, and cannot tell
// several readers. So there is also the board: a few rows of the table, on which
// each process notes which queues it has written to and which instances have
// ended. Watchers poll only the board, and read a queue when it is named there.
//
// A write is announced if it has landed, or may have.
type news struct {
	life   context.Context
	hub    *azureaccount.Hub
	board  *table
	writer string // tells this process's notes from others'
	slot   string // the key of its row on the board

	local hint.Board

	mu       sync.Mutex
	watchers map[store.Topic]int
	outbox   map[store.Topic]*bundle
	stirred  time.Time // when there last was a reason to expect news
	missed   map[store.Topic]bool

	sendable, stir chan struct{} // each holds one signal
	closing, sent  chan struct{}
	listening      sync.Once
}

// A bundle is the hints for one topic that wait to be sent.
type bundle struct {
	ids   []string
	bytes int
}

// add adds an id. Too many of them become the one hint that names none.
func (b *bundle) add(id string) {
	if b.bytes > hintBytesMax || slices.Contains(b.ids, id) {
		return
	}
	b.ids, b.bytes = append(b.ids, id), b.bytes+len(marshal(id))+1
	if b.bytes > hintBytesMax {
		b.ids = []string{""}
	}
}

// A note is a process's row on the board: the latest entries of its log.
type note struct {
	Writer  string
	First   int     `json:",omitzero"` // how many entries came before
	Entries []entry `json:",omitempty"`
}

type entry struct {
	Topic store.Topic
	ID    string `json:",omitempty"`
	at    time.Time
}

// trim drops the entries that are too old or too many.
func (n *note) trim(now time.Time) {
	keep, bytes := len(n.Entries), 0
	for ; keep > 0; keep-- {
		e := n.Entries[keep-1]
		if bytes += len(marshal(e)); bytes > hintBytesMax || now.Sub(e.at) > noteAge {
			break
		}
	}
	n.First, n.Entries = n.First+keep, n.Entries[keep:]
}

func newNews(life context.Context, hub *azureaccount.Hub, board *table) *news {
	n := &news{
		life: life, hub: hub, board: board,
		writer: rand.Text(), slot: fmt.Sprintf("%s%03d", boardPrefix, mathrand.IntN(boardRows)),
		watchers: map[store.Topic]int{}, outbox: map[store.Topic]*bundle{}, missed: map[store.Topic]bool{},
		sendable: make(chan struct{}, 1), stir: make(chan struct{}, 1), closing: make(chan struct{}), sent: make(chan struct{}),
	}
	go n.send()
	return n
}

func signal(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// recordNote returns the action that tells the board of a change to a record.
func (n *news) recordNote() action { return put(recordNoteKey, note{Writer: n.writer}) }

// announce gives hints to this process's watchers at once, and to others' soon.
func (n *news) announce(hints ...hint.Hint) {
	n.local.Post(hints...)
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, h := range hints {
		if n.outbox[h.Topic] == nil {
			n.outbox[h.Topic] = new(bundle)
		}
		// A partition that is watched here is owned here, so it needs no message. The
		// entry on the board is enough for a successor that has begun to watch too.
		if h.Topic < 0 || n.watchers[h.Topic] == 0 {
			n.outbox[h.Topic].add(h.ID)
		}
		signal(n.sendable)
	}
}

// deliver gives a hint to this process's watchers alone.
func (n *news) deliver(topic store.Topic, id string) { n.local.Post(hint.Hint{Topic: topic, ID: id}) }

// send empties the outbox whenever there is something in it, until the store closes.
func (n *news) send() {
	defer close(n.sent)
	mine := note{Writer: n.writer}
	for {
		select {
		case <-n.closing:
			n.flush(&mine)
			return
		case <-n.sendable:
		}
		hints := n.flush(&mine)
		select {
		case <-n.closing:
		case <-time.After(min(time.Duration(hints)*gatherEach, gatherMax)):
		}
	}
}

// flush sends what is in the outbox, and returns how many hints that was. It
// ignores errors, since hints may be lost: a watcher that is told of a queue and
// finds no message looks at the rows, and the next note repeats this one.
func (n *news) flush(mine *note) (hints int) {
	n.mu.Lock()
	outbox := n.outbox
	n.outbox = map[store.Topic]*bundle{}
	n.mu.Unlock()
	if len(outbox) == 0 {
		return 0
	}
	n.expect()

	now := time.Now()
	var queued []store.Topic
	for topic, b := range outbox {
		hints += max(len(b.ids), 1)
		if topic == store.TopicEnded {
			for _, id := range b.ids {
				mine.Entries = append(mine.Entries, entry{topic, id, now})
			}
			continue
		}
		mine.Entries = append(mine.Entries, entry{topic, "", now})
		if len(b.ids) > 0 {
			queued = append(queued, topic)
		}
	}
	mine.trim(now)

	ctx, cancel := context.WithTimeout(n.life, azureaccount.CallTimeout)
	defer cancel()
	_, _ = parallel(queued, func(topic store.Topic) (azqueue.EnqueueMessagesResponse, error) {
		text := base64.StdEncoding.EncodeToString(marshal(outbox[topic].ids))
		return n.hub.Queue(topic).EnqueueMessage(ctx, text, &azqueue.EnqueueMessageOptions{TimeToLive: new(int32(messageLifeSeconds))})
	})
	for range noteTriesMax {
		if _, err := n.board.transact(ctx, []action{put(n.slot, mine)}); err == nil {
			break
		}
	}
	return hints
}

// finish sends the last hints.
func (n *news) finish() {
	close(n.closing)
	<-n.sent
}

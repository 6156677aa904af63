package rondo

import (
	"encoding/binary"
	"math"
	"time"
)

// An Option says how the host runs a task. [Retry] and [Timeout] are for
// activities, and [ID] is for children.
type Option interface{ addTo(*optionList) }

// Retry has the host try a failed activity again. The orchestrator sees only
// the last outcome. Each delay is shortened at random by up to a fifth.
type Retry struct {
	Attempts    int           // at most, the first included; default 1
	Delay       time.Duration // before the second attempt; default 1 s
	Backoff     float64       // what each delay is multiplied by; default 2
	MaxDelay    time.Duration // the longest delay; default 100 times Delay
	GiveUpAfter time.Duration // no attempt starts later than this after the first; default none
}

func (r Retry) addTo(list *optionList) {
	list.number(tagAttempts, int64(r.Attempts))
	list.number(tagDelay, int64(r.Delay))
	list.number(tagBackoff, int64(math.Round(r.Backoff*1000)))
	list.number(tagMaxDelay, int64(r.MaxDelay))
	list.number(tagGiveUpAfter, int64(r.GiveUpAfter))
}

// Timeout limits each attempt of an activity, as in rondo.Timeout(time.Minute).
// To limit the whole task, retries included, use [context.WithTimeout].
type Timeout time.Duration

func (t Timeout) addTo(list *optionList) { list.number(tagTimeout, int64(t)) }

// ID sets a child's instance id, as in rondo.ID("order-7"). By default the host makes one.
type ID string

func (id ID) addTo(list *optionList) { list.text(tagInstance, string(id)) }

// An optionList holds the encoded options of schedule or finish.
type optionList []byte

func listOf(options []Option) optionList {
	if len(options) == 0 {
		return nil
	}
	var list optionList
	for _, option := range options {
		option.addTo(&list)
	}
	return list
}

func (l *optionList) flag(tag tag) { l.text(tag, "") }

func (l *optionList) text(tag tag, value string) {
	l.head(tag, len(value))
	*l = append(*l, value...)
}

// number adds nothing unless value is positive, which leaves the default.
func (l *optionList) number(tag tag, value int64) {
	if value > 0 {
		l.head(tag, 8)
		*l = binary.LittleEndian.AppendUint64(*l, uint64(value))
	}
}

func (l *optionList) head(tag tag, size int) {
	*l = binary.LittleEndian.AppendUint32(*l, uint32(tag))
	*l = binary.LittleEndian.AppendUint32(*l, uint32(size))
}

package host

import (
	"errors"
	"slices"
	"time"

	"github.com/rondohost/rondo/host/store"
	"github.com/rondohost/rondo/replay"
)

// A turn moves one instance on by one commit, and then does what that commit owes.
type turn struct {
	*partition
	reasons
	inst     *parked
	now      time.Time
	items    []store.Item // what the store holds for it, if it was read
	recorded bool         // the outcomes were committed
	next     duty         // the last activity that the commit claimed, which has not begun

	info StepInfo
	logs []LogLine
}

// turn gives an instance a turn, and returns an activity that is left to begin.
// After an error nothing of the instance is kept in memory, and it needs another.
func (p *partition) turn(id string, why reasons) (next duty, err error) {
	t := &turn{partition: p, reasons: why, inst: p.cache.take(id), now: p.now()}
	err = t.run(id)
	t.dismiss()
	t.birth.decline()
	if err == nil && t.inst != nil && t.inst.machine != nil {
		p.cache.put(t.inst)
	} else {
		t.inst.close()
	}
	return t.next, err
}

// then leaves a duty to the turn's goroutine, and gives the one before to another.
func (t *turn) then(d duty) {
	t.crew.start(t.next)
	t.next = d
}

// dismiss retires the jobs whose outcomes were recorded. The others settle
// through the store.
func (t *turn) dismiss() {
	for _, j := range t.outcomes {
		if t.recorded {
			t.retire(j)
		} else {
			t.crew.start(func() duty { t.settle(j); return nil })
		}
	}
	t.outcomes = nil
}

func (t *turn) run(id string) error {
	if !t.mayAct() {
		return errNotOwner
	}
	if t.birth != nil && (t.inst != nil || t.reread || t.outcomes != nil) {
		t.birth.decline() // Its id is in use.
		t.birth, t.reread = nil, true
	}
	switch {
	case t.birth != nil:
		t.inst, t.items = &parked{instance: t.birth.instance, owner: t.partition}, []store.Item{t.birth.start}
	// Memory is enough for an outcome that came before any deadline. Past one, the
	// store may hold an event that came in time, and it must be delivered first.
	case t.reread || t.inst == nil || !t.inst.wake.IsZero() && !t.inst.wake.After(t.now):
		if err := t.reload(id); errors.Is(err, ErrNotFound) {
			t.inst.close()
			return nil
		} else if err != nil {
			return err
		}
	}
	if i := slices.IndexFunc(t.items, func(item store.Item) bool { return item.Key == yieldKey }); i >= 0 && t.items[i].Due.After(t.now) {
		t.expect(t.items[i].Due)
		t.inst.close()
		return nil
	}
	if slices.ContainsFunc(t.outcomes, func(j *job) bool { return j.item.Execution != t.inst.Execution }) {
		t.dismiss()
	}

	var sent []store.Item
	if t.hasNews() {
		ch, err := t.step()
		if err != nil {
			return err
		}
		sent = ch.Put
	} else {
		t.expect(t.inst.wake)
	}
	t.dismiss()
	return t.post(sent)
}

// reload reads the instance, and keeps its guest if that is still current.
func (t *turn) reload(id string) error {
	inst, items, err := t.load(t.ctx, id, store.Owed)
	if err != nil {
		return err
	}
	if t.inst == nil || t.inst.Version != inst.Version {
		t.inst.close()
		t.inst = &parked{instance: *inst, owner: t.partition}
	}
	t.items, t.inst.wake = items, time.Time{}
	for _, item := range items {
		if item.Kind == store.Wake {
			t.inst.wake = item.Due
		}
	}
	return nil
}

// hasNews reports whether there is anything for the instance to take in.
func (t *turn) hasNews() bool {
	return len(t.outcomes) > 0 || slices.ContainsFunc(t.items, func(item store.Item) bool {
		return item.Kind == store.Inbox || item.Kind == store.Outcome || item.Kind == store.Wake && !item.Due.After(t.now)
	})
}

// step runs the guest, commits what it decided, and starts what that claimed.
func (t *turn) step() (*change, error) {
	ch, step, err := t.decide()
	if err != nil {
		return nil, err
	}
	if step == nil && len(ch.Put)+len(ch.Delete) == 0 && ch.Status == t.inst.Status {
		return ch, nil // All was set aside already.
	}
	gate, claimed := t.dispatch(ch, step)
	var waiting []*waiter
	if t.info.Ended = ch.Status.Ended() && !t.inst.Status.Ended(); t.info.Ended {
		waiting = t.waiters.promise(ch.ID)
	}
	if err := t.save(ch); err != nil {
		t.abandon(claimed, err)
		t.waiters.retract(ch.ID, waiting)
		return nil, err
	}
	for _, j := range claimed {
		t.then(t.begin(j, gate))
	}
	t.recorded = step != nil
	t.dismiss()
	t.announce(ch, step)
	if waiting != nil {
		tell(waiting, &ch.instance)
	}
	return ch, nil
}

// save commits a change, which then is the instance.
func (t *turn) save(ch *change) error {
	commit := t.commit
	if t.birth.take() {
		commit = t.commitBirth
	}
	if err := commit(ch.seal()); err != nil {
		return err
	}
	t.inst.instance = ch.instance
	for _, item := range ch.Put {
		if item.Kind != store.Message && item.Due.Before(store.Never) {
			t.expect(item.Due)
		}
	}
	return nil
}

// post delivers the instance's messages, those just stored and any left from
// before, and then deletes them.
func (t *turn) post(stored []store.Item) error {
	var messages []store.Item
	var keys []string
	for _, item := range slices.Concat(t.items, stored) {
		if item.Kind == store.Message {
			messages, keys = append(messages, item), append(keys, item.Key)
		}
	}
	if messages == nil {
		return nil
	}
	t.then(nil)
	if err := t.deliverAll(t.ctx, &t.inst.instance, messages); damaged(err) {
		t.log.Error("a damaged message is dropped", "instance", t.inst.ID, "error", err)
	} else if err != nil {
		return err
	}
	ch := t.inst.change(t.now)
	ch.Delete = keys
	return t.save(ch)
}

// announce writes the guest's log lines, now that their step cannot be run
// again, and calls the hook.
func (t *turn) announce(ch *change, step *replay.Step) {
	for _, line := range t.logs {
		t.guestLog(ch.ID, "orchestrator", ch.Name, line)
	}
	if hook := t.cfg.Hooks.Step; hook != nil && step != nil {
		info := t.info
		info.ID, info.Name, info.Lineage, info.Created = ch.ID, ch.Name, ch.lineage(), ch.Created
		info.Status, info.Failure, info.Events = ch.Status, ch.state.failure, step.Events
		info.Rewound = ch.generation() > 1
		info.Ended = info.Ended || ch.Status == store.Terminated && slices.Contains(ch.Delete, wakeKey)
		hook(info)
	}
}

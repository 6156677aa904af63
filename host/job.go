package host

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/rondohost/rondo/abi"
	"github.com/rondohost/rondo/host/sandbox"
	"github.com/rondohost/rondo/host/store"
	"github.com/rondohost/rondo/internal/codec"
	"github.com/rondohost/rondo/internal/retry"
	"github.com/rondohost/rondo/lease"
	"github.com/rondohost/rondo/replay"
)

// A job is one delivery of an activity, from its claim until it is settled or
// handed back. The claim lasts as long as the worker does, so nothing renews it.
type job struct {
	item   store.Item
	worker *worker
	slot   *slot
	ctx    context.Context // ends when the claim is gone, or the drain is over
	cancel context.CancelFunc
	since  time.Time // when its claim was known to be stored

	activity activity
	progress progress
	outcome  replay.Event
}

// errTurnedAway means that an activity did not begin, and is free again at once.
var errTurnedAway = errors.New("turned away")

// begin returns the duty of running a job whose claim is stored. The gate is the
// one under which it was claimed.
func (h *Host) begin(j *job, gate *lease.Gate) duty {
	h.jobs.start(j)
	return func() duty {
		start, returned := h.now(), false
		defer func() {
			if !returned { // The activity called runtime.Goexit. The sweep hands it back.
				h.retire(j)
			}
		}()
		output, err := h.attempt(j, gate)
		returned = true
		failure, failed := errors.AsType[*abi.Failure](err)
		switch {
		case err == nil || failed:
			return h.conclude(j, start, output, failure)
		case errors.Is(err, errTurnedAway) || j.ctx.Err() != nil:
			h.handBack(j, j.item.Due)
		default:
			if !errors.Is(err, ErrAbandoned) {
				h.trouble(j.ctx, "cannot run an activity", err, "instance", j.item.Instance, "activity", j.item.Name)
			}
			h.handBack(j, h.now().Add(jitter(time.Second)))
		}
		return nil
	}
}

func (h *Host) retire(j *job) {
	h.slots.free(j.slot)
	h.jobs.remove(j)
}

// attempt runs an activity once. An error that is a failure is its outcome;
// with any other it has none, and must be delivered again.
func (h *Host) attempt(j *job, gate *lease.Gate) ([]byte, error) {
	err := codec.Unmarshal(j.item.Body, &j.activity, (*activity).fields)
	if err == nil {
		j.progress, err = readProgress(j.item.Progress)
	}
	if err != nil {
		j.activity.policy = abi.Policy{}
		return nil, abi.Failf(abi.FailureDamaged, "activity %q of instance %q: %v", j.item.Name, j.item.Instance, err)
	}
	if failure := h.lostTooOften("activity", j.progress.lost); failure != nil {
		failure.NonRetryable = true
		return nil, failure
	}
	run, done, err := h.runner(j)
	if err != nil {
		return nil, err
	}
	defer done()
	if j.progress.lost >= h.suspectAfter() {
		release, err := h.isolate(gate)
		defer release()
		if err != nil {
			return nil, errTurnedAway
		}
		counted := j.progress
		counted.lost++
		item := j.item
		item.Progress = counted.encode()
		if err := h.store.Update(j.ctx, item.Claim, item); err != nil {
			return nil, err
		}
	}

	// Admission: the gate may have closed since the claim was asked for.
	if !gate.Open() {
		return nil, errTurnedAway
	}
	return h.invoke(j, run)
}

// runner returns the code of a job's activity.
func (h *Host) runner(j *job) (run ActivityFunc, done func(), err error) {
	name := j.item.Name
	if run := h.cfg.Activities[name]; run != nil {
		return native(run), func() {}, nil
	}
	cat, err := h.catalogs.atLeast(j.ctx, j.activity.revision)
	if err != nil {
		return nil, nil, err
	}
	if hash := h.moduleOf(cat, activities, name); hash != "" {
		module, err := h.modules.get(j.ctx, hash)
		if err != nil {
			return nil, nil, err
		}
		return module.Activity, func() {}, nil
	}
	run, release := h.executors.pick(name)
	if run == nil {
		return nil, nil, errTurnedAway
	}
	return native(run), func() {
		release()
		h.wantWork.raise()
	}, nil
}

// invoke calls an activity's code, within its time-out.
func (h *Host) invoke(j *job, run ActivityFunc) (output []byte, err error) {
	id, name := j.item.Instance, j.item.Name
	call := sandbox.Call{
		Name: name, Input: j.activity.input, Instance: id, Attempt: j.progress.failed + 1,
		IdempotencyKey: idempotencyKey(j.item.Execution, taskOf(j.item)),
		Log:            func(level abi.Level, text string) { h.guestLog(id, "activity", name, LogLine{level, text}) },
	}
	ctx, timeout := j.ctx, j.activity.policy.Timeout
	if timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	if hook := h.cfg.Hooks.Attempt; hook != nil {
		of := j.activity.lineage
		of.Execution, of.Root = j.item.Execution, cmp.Or(of.Root, j.item.Execution)
		var done func(error)
		ctx, done = hook(ctx, call, of)
		defer func() { done(err) }()
	}

	switch output, err = run(ctx, call); {
	case err == nil:
		if err := abi.CheckPayload("activity's output", len(output)); err != nil {
			return nil, &abi.Failure{Type: abi.FailureLimit, Message: err.Error(), NonRetryable: true}
		}
	case j.ctx.Err() != nil:
		return nil, j.ctx.Err()
	case ctx.Err() != nil:
		return nil, retry.TimedOut(name, timeout)
	}
	return output, err
}

// conclude has a failed attempt retried, or else records the activity's outcome.
func (h *Host) conclude(j *job, start time.Time, output []byte, failure *abi.Failure) duty {
	now := h.now()
	j.outcome = replay.Event{Type: replay.TaskCompleted, Time: now, Task: taskOf(j.item), Dispatch: j.activity.dispatch, Data: output}
	if failure != nil {
		if at := j.progress.retryAt(j.activity.policy, failure, start, now); !at.IsZero() {
			j.progress.note(start, now, failure.Message)
			j.progress.failed++
			j.item.Progress = j.progress.encode()
			h.log.Info("an activity failed, and will be retried", "instance", j.item.Instance, "activity", j.item.Name,
				"attempt", j.progress.failed, "in", at.Sub(now).Round(time.Millisecond), "error", failure.Message)
			h.handBack(j, at)
			return nil
		}
		j.outcome.Type, j.outcome.Failure = replay.TaskFailed, failure.Clipped()
	}
	j.progress.note(start, now, "")
	j.outcome.Attempts = j.progress.attempts

	// If this worker owns the instance, the commit that records the outcome settles
	// it too. Not so after a loss: the guest's turn might be what kills the worker.
	if p := j.worker.partitionOf(j.item.Instance); p != nil && j.progress.lost == 0 {
		if turns, taken := p.offer(j); taken {
			return turns
		}
	}
	h.settle(j)
	return nil
}

// settle writes a job's outcome onto its claim, for the instance's owner to read.
func (h *Host) settle(j *job) {
	item := j.item
	item.Kind, item.Due, item.Claim, item.Progress = store.Outcome, j.outcome.Time, store.Claim{}, replay.Encode(j.outcome)
	h.release(j, item)
}

// handBack frees a job's activity, to be received again from a time on.
func (h *Host) handBack(j *job, due time.Time) {
	item := j.item
	item.Due, item.Claim = due, store.Claim{}
	h.release(j, item)
}

// release writes onto a job's claim for the last time, however long the store
// takes to answer, and retires the job.
func (h *Host) release(j *job, item store.Item) {
	defer h.retire(j)
	ctx := h.jobs.ctx
	var pause backoff
	for ctx.Err() == nil {
		err := h.store.Update(ctx, j.item.Claim, item)
		if err == nil || errors.Is(err, store.ErrConflict) {
			return
		}
		h.trouble(ctx, "cannot settle an activity", err, "instance", item.Instance, "activity", item.Name)
		pause.wait(ctx)
	}
}

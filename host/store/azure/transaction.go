package azure

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"regexp"
	"strconv"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/data/aztables"

	"github.com/rondohost/rondo/internal/azureaccount"
)

// The service takes 100 actions and 4 MiB. One action and some bytes are held
// back for the fence.
const (
	actionsMax          = 99
	transactionBytesMax = 3_800_000

	throttledTriesMax = 7
	anyETag           = azcore.ETagAny
)

// errMoved means that a row was not as a write expected, and nothing was written.
var errMoved = errors.New("a row has changed")

// An action is one row's part in a transaction. Its ETag is the condition.
type action struct {
	row
	kind aztables.TransactionType
}

// put writes a row whatever its state.
func put(key string, value any) action {
	return action{row{key: key, value: marshal(value)}, aztables.TransactionTypeInsertReplace}
}

// insert writes a row that must not exist.
func insert(key string, value any) action { return swap(key, "", value) }

// swap writes a row that must have the ETag, or for "" must not exist.
func swap(key string, etag azcore.ETag, value any) action {
	if etag == "" {
		return action{row{key: key, value: marshal(value)}, aztables.TransactionTypeAdd}
	}
	return action{row{key: key, etag: etag, value: marshal(value)}, aztables.TransactionTypeUpdateReplace}
}

// remove deletes a row that must exist, and have the ETag.
func remove(key string, etag azcore.ETag) action {
	return action{row{key: key, etag: etag}, aztables.TransactionTypeDelete}
}

// touch gives a row a new ETag, and leaves its value.
func touch(key string) action {
	return action{row{key: key, etag: anyETag}, aztables.TransactionTypeUpdateMerge}
}

// A load is how much of a transaction is taken.
type load struct{ actions, bytes int }

// add adds the actions if they fit.
func (l *load) add(actions ...action) bool {
	sum := load{l.actions + len(actions), l.bytes}
	for _, a := range actions {
		// The value is escaped once more, and each action has headers of its own.
		sum.bytes += len(a.value) + bytes.Count(a.value, []byte(`"`)) + bytes.Count(a.value, []byte(`\`)) + 3000
	}
	if sum.actions > actionsMax || sum.bytes > transactionBytesMax {
		return false
	}
	*l = sum
	return true
}

// transact applies groups of actions in one transaction. If a condition fails it
// returns [errMoved], and the index of the group to blame, or -1 if the service
// did not say. After any other error the transaction may have landed.
func (t *table) transact(ctx context.Context, groups ...[]action) (blamed int, err error) {
	var (
		actions []action
		owners  []int
		wire    []aztables.TransactionAction
	)
	for g, group := range groups {
		for _, a := range group {
			w := aztables.TransactionAction{ActionType: a.kind, Entity: t.encode(a.row)}
			if a.etag != "" {
				w.IfMatch = new(a.etag)
			}
			actions, owners, wire = append(actions, a), append(owners, g), append(wire, w)
		}
	}

	reply, err := t.submit(ctx, wire)
	if err == nil {
		t.remember(actions, reply)
		return -1, nil
	}
	blamed = -1
	if m := failedIndex.FindSubmatch(reply); m != nil {
		if i, _ := strconv.Atoi(string(m[1])); i < len(owners) {
			blamed = owners[i]
		}
	}
	for i, a := range actions {
		if blamed < 0 || owners[i] == blamed {
			t.cache.forget(t.key, a.key)
		}
	}
	switch azureaccount.Code(err) {
	case "UpdateConditionNotSatisfied", "EntityAlreadyExists", "ResourceNotFound", "EntityNotFound":
		return blamed, errMoved
	}
	return -1, err
}

// The SDK reports neither a transaction's ETags nor why it failed. Both are in
// the multipart reply, which holds one HTTP response for each action, or only
// that of the action that failed.
var (
	replyStatus = regexp.MustCompile(`(?m)^HTTP/1\.1 (\d{3}) `)
	replyETag   = regexp.MustCompile(`(?mi)^ETag: *([^\r\n]+)`)
	failedCode  = regexp.MustCompile(`"code" *: *"(\w+)"`)
	failedIndex = regexp.MustCompile(`"value" *: *"(\d+):`)
)

// submit sends a transaction. It sends it again only if the service turned it
// away unseen: a second copy of one that had landed would look like a lost race.
func (t *table) submit(ctx context.Context, wire []aztables.TransactionAction) (reply []byte, err error) {
	for try := 1; ; try++ {
		if err := context.Cause(t.life); err != nil {
			return nil, err
		}
		reply, err = t.submitOnce(ctx, wire)
		throttled := azureaccount.Code(err) == "ServerBusy" || azureaccount.Status(err) == http.StatusTooManyRequests
		if !throttled || try == throttledTriesMax {
			return reply, err
		}
		wait := 25 * time.Millisecond << try
		if err := sleep(ctx, wait/2+rand.N(wait)); err != nil {
			return nil, err
		}
	}
}

func (t *table) submitOnce(ctx context.Context, wire []aztables.TransactionAction) ([]byte, error) {
	var resp *http.Response
	ctx, cancel := context.WithTimeout(ctx, azureaccount.CallTimeout)
	defer cancel()
	ctx = policy.WithRetryOptions(policy.WithCaptureResponse(ctx, &resp), policy.RetryOptions{MaxRetries: -1})
	_, err := t.client.SubmitTransaction(ctx, wire, nil)
	if err = azureaccount.Explain(err); err != nil && azureaccount.Status(err) != http.StatusAccepted {
		return nil, err
	}
	reply, readErr := runtime.Payload(resp)
	if readErr != nil {
		return nil, azureaccount.Explain(readErr)
	}
	statuses := replyStatus.FindAllSubmatch(reply, -1)
	if err == nil && len(statuses) == len(wire) {
		return reply, nil
	}
	code := failedCode.FindSubmatch(reply)
	if len(statuses) == 0 || code == nil {
		return nil, fmt.Errorf("the reply to a transaction of %d rows is incomplete", len(wire))
	}
	status, _ := strconv.Atoi(string(statuses[len(statuses)-1][1]))
	return reply, &azureaccount.Refusal{Status: status, Code: string(code[1])}
}

// remember notes the rows that a transaction wrote. Those that it wrote with no
// condition are never the condition of a later write.
func (t *table) remember(actions []action, reply []byte) {
	for i, part := range replyStatus.Split(string(reply), -1)[1:] {
		a, etag := actions[i], replyETag.FindStringSubmatch(part)
		if etag == nil || a.value == nil || a.kind == aztables.TransactionTypeInsertReplace {
			t.cache.forget(t.key, a.key)
			continue
		}
		a.etag = azcore.ETag(etag[1])
		t.cache.keep(t.key, a.row)
	}
}

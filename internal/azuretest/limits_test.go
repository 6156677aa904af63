package azuretest

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/data/aztables"
)

type nowhere struct{}

func (nowhere) RoundTrip(*http.Request) (*http.Response, error) { return nil, io.EOF }

func TestTheTransportRefusesWhatAzureWould(t *testing.T) {
	row := func(partition, key string, columns, size int) aztables.TransactionAction {
		entity := fmt.Sprintf(`{"PartitionKey":%q,"RowKey":%q`, partition, key)
		for i := range columns {
			entity += fmt.Sprintf(`,"V%d":%q`, i, strings.Repeat("x", size))
		}
		return aztables.TransactionAction{ActionType: aztables.TransactionTypeAdd, Entity: []byte(entity + "}")}
	}
	rows := func(n, columns, size int) (actions []aztables.TransactionAction) {
		for i := range n {
			actions = append(actions, row("p", fmt.Sprint(i), columns, size))
		}
		return actions
	}
	for _, c := range []struct {
		actions []aztables.TransactionAction
		want    string
	}{
		{rows(100, 1, 32<<10), "<nil>"},
		{rows(101, 0, 0), "101 actions"},
		{rows(70, 2, 32<<10), "70 actions in"},
		{rows(1, 1, 32<<10+1), "more than 64 KiB"},
		{rows(1, 17, 32<<10), "in 19 columns"},
		{rows(1, 253, 1), "in 255 columns"},
		{append(rows(1, 0, 0), row("q", "1", 0, 0)), "spans partition keys"},
		{append(rows(1, 0, 0), rows(1, 0, 0)...), "twice"},
		{append(rows(1, 0, 0), row("p", "a#b", 0, 0)), "cannot be a key"},
	} {
		through := &Transport{Base: nowhere{}}
		client, err := aztables.NewClientWithNoCredential("https://a.table.example/table", &aztables.ClientOptions{
			ClientOptions: azcore.ClientOptions{Transport: &http.Client{Transport: through}, Retry: policy.RetryOptions{MaxRetries: -1}},
		})
		if err != nil {
			t.Fatal(err)
		}
		_, _ = client.SubmitTransaction(t.Context(), c.actions, nil)
		if got := fmt.Sprint(through.Broken()); !strings.Contains(got, c.want) || through.Counts()[Transaction] != 1 {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}

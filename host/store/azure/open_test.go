package azure_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"

	"github.com/rondohost/rondo/host/store"
	"github.com/rondohost/rondo/host/store/azure"
	"github.com/rondohost/rondo/internal/azureaccount"
	"github.com/rondohost/rondo/internal/azuretest"
)

const secret = "c2VjcmV0c2VjcmV0"

type transportFunc func(*http.Request) (*http.Response, error)

func (f transportFunc) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

type fakeCredential struct{ err error }

func (c fakeCredential) GetToken(context.Context, policy.TokenRequestOptions) (azcore.AccessToken, error) {
	return azcore.AccessToken{Token: secret, ExpiresOn: time.Now().Add(time.Hour)}, c.err
}

// refusal checks that Open failed with one line that has the wanted words and no secret.
func refusal(t *testing.T, options azure.Options, where string, config store.Config, want string) {
	t.Helper()
	if options.Credential == nil {
		options.Credential = fakeCredential{}
	}
	_, err := options.Open(t.Context(), where, config)
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") || strings.Contains(err.Error(), secret) {
		t.Errorf("got %v, want one line with %q and no secret", err, want)
	}
}

func TestEachFormOfAddressReachesItsAccount(t *testing.T) {
	for _, c := range []struct{ where, url, authorization string }{
		{"UseDevelopmentStorage=true", "http://127.0.0.1:10002/devstoreaccount1/rondorondo(", "SharedKeyLite devstoreaccount1:"},
		{"\ufeff usedevelopmentstorage=True;\r\n", "http://127.0.0.1:10002/", "SharedKeyLite "},
		{"AccountName=a;AccountKey=" + secret, "https://a.table.core.windows.net/rondorondo(", "SharedKeyLite a:"},
		{"AccountName=a;AccountKey=" + secret + ";EndpointSuffix=example", "https://a.table.example/", "SharedKeyLite a:"},
		{"BlobEndpoint=https://b.example/;QueueEndpoint=https://q.example/;TableEndpoint=https://t.example/;SharedAccessSignature=sv=1&sig=x", "https://t.example/rondorondo(*sig=x", ""},
		{"https://a.blob.example/", "https://a.table.example/rondorondo(", "Bearer " + secret},
		{"https://blob.z1.queue.example", "https://blob.z1.table.example/", "Bearer "},
		{"https://a.table.example/?sv=1&sig=x", "https://a.table.example/rondorondo(*sig=x", ""},
	} {
		var got *http.Request
		mock := transportFunc(func(req *http.Request) (*http.Response, error) {
			got = req
			return &http.Response{StatusCode: http.StatusForbidden, Request: req, Body: io.NopCloser(strings.NewReader(""))}, nil
		})
		refusal(t, azure.Options{Transport: mock}, c.where, store.Config{}, "check the credentials")
		if got == nil {
			continue
		}
		prefix, query, _ := strings.Cut(c.url, "*")
		authorization := got.Header.Get("Authorization")
		if !strings.HasPrefix(got.URL.String(), prefix) || !strings.Contains(got.URL.RawQuery, query) ||
			!strings.HasPrefix(authorization, c.authorization) || (authorization == "") != (c.authorization == "") {
			t.Errorf("%q: called %s with %q", c.where, got.URL, authorization)
		}
	}
}

func TestBadInputIsRefusedWithoutACall(t *testing.T) {
	options := azure.Options{Transport: transportFunc(func(req *http.Request) (*http.Response, error) {
		t.Errorf("called %s", req.URL)
		return nil, io.EOF
	})}
	for where, want := range map[string]string{
		"":                                       "needs AccountName and AccountKey",
		secret:                                   "neither an account URL nor a connection string",
		"AccountKey=" + secret:                   "needs AccountName and AccountKey",
		"AccountName=a;AccountKey=!" + secret:    "not base64",
		"SharedAccessSignature=sig=" + secret:    "BlobEndpoint",
		"AccountName=a b;AccountKey=" + secret:   "valid AccountName",
		"http://a.blob.example/?sig=" + secret:   "has the form",
		"https://example/?sig=" + secret:         "has the form",
		"https://a.blob.example/c?sig=" + secret: "has the form",
	} {
		refusal(t, options, where, store.Config{}, want)
	}
	where := "https://a.blob.example"
	for _, hub := range []string{"a b", "-a", "é", "a\nb", strings.Repeat("a", 64)} {
		refusal(t, options, where, store.Config{Hub: hub}, "a hub's name is")
	}
	refusal(t, options, where, store.Config{Partitions: store.PartitionsMax + 1}, "1 to 64 partitions")
	options.Credential = fakeCredential{errors.New("no identity\nand many more lines")}
	synctest.Test(t, func(t *testing.T) { refusal(t, options, where, store.Config{}, "cannot sign in") })
}

func TestAnUnreachableAccountIsReportedInOneLine(t *testing.T) {
	t.Parallel()
	rude := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer rude.Close()
	where := "SharedAccessSignature=sig=" + secret + ";BlobEndpoint=" + rude.URL + ";QueueEndpoint=" + rude.URL + ";TableEndpoint=" + rude.URL
	refusal(t, azure.Options{}, where, store.Config{}, "cannot reach the storage account")

	synctest.Test(t, func(t *testing.T) {
		silent := new(azuretest.Transport)
		silent.Inject(func(azuretest.Kind) azuretest.Fault { return azuretest.Hang })
		refusal(t, azure.Options{Transport: silent}, where, store.Config{}, "no answer in 15s")
	})
}

func TestAHubIsRefusedWithAWrongKeyOrOtherSettings(t *testing.T) {
	t.Parallel()
	hub := azuretest.NewHub(t)
	hub.Config.Partitions = 2
	hub.Open(t, nil)
	hub.Config.Partitions = 0
	if n := hub.Open(t, nil).Partitions(); n != 2 {
		t.Errorf("%d partitions, want those of the hub", n)
	}
	refusal(t, azure.Options{}, hub.ConnectionString, store.Config{Hub: hub.Config.Hub, Partitions: 3}, "has 2 partitions, not 3")
	if key := regexp.MustCompile(`AccountKey=[^;]+`); key.MatchString(hub.ConnectionString) {
		refusal(t, azure.Options{}, key.ReplaceAllString(hub.ConnectionString, "AccountKey="+secret), hub.Config, "check the credentials")
	}

	raw, err := azureaccount.Connect(hub.ConnectionString, hub.Config.Hub, http.DefaultClient, nil)
	must(t, err)
	_, err = raw.Table.UpsertEntity(t.Context(), []byte(`{"PartitionKey":"hub","RowKey":"settings","V0":"{\"Format\":2}"}`), nil)
	must(t, err)
	refusal(t, azure.Options{}, hub.ConnectionString, hub.Config, "has format 2")
}

func TestProcessesThatStartAtOnceMakeOneHub(t *testing.T) {
	t.Parallel()
	hub := azuretest.NewHub(t)
	errs := make([]error, 3)
	var wg sync.WaitGroup
	for i := range errs {
		wg.Go(func() {
			s, err := azure.Open(t.Context(), hub.ConnectionString, store.Config{Hub: hub.Config.Hub, Partitions: i + 1})
			if errs[i] = err; err == nil {
				errs[i] = s.Close()
			}
		})
	}
	wg.Wait()
	winner := hub.Open(t, nil).Partitions() - 1
	for i, err := range errs {
		if (err == nil) != (i == winner) || err != nil && !strings.Contains(err.Error(), "partitions, not") {
			t.Errorf("with %d partitions: %v", i+1, err)
		}
	}
}

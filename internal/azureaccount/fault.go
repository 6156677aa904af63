package azureaccount

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
)

// A Refusal is an error that the service sent.
type Refusal struct {
	Status int
	Code   string
}

func (r *Refusal) Error() string {
	text := strings.TrimSpace(fmt.Sprintf("the storage account answered %d %s", r.Status, r.Code))
	switch {
	case r.Status == http.StatusUnauthorized || r.Status == http.StatusForbidden:
		return text + "; check the credentials, their rights to tables, queues and blobs, and the account's firewall"
	case strings.HasSuffix(r.Code, "BeingDeleted"):
		return text + "; a hub of this name was just deleted, so try again in a minute"
	}
	return text
}

// Status returns the HTTP status of a [Refusal], or 0 for any other error.
func Status(err error) int {
	if r, ok := errors.AsType[*Refusal](err); ok {
		return r.Status
	}
	return 0
}

// Code returns the service's name for a [Refusal], or "" for any other error.
func Code(err error) string {
	if r, ok := errors.AsType[*Refusal](err); ok {
		return r.Code
	}
	return ""
}

// Explain turns an error of the SDK into one line. The SDK's own text spans
// many, and holds the URL, which may carry a signature.
func Explain(err error) error {
	if r, ok := errors.AsType[*azcore.ResponseError](err); ok {
		return &Refusal{Status: r.StatusCode, Code: r.ErrorCode}
	}
	if u, ok := errors.AsType[*url.Error](err); ok {
		return fmt.Errorf("cannot reach the storage account: %w", u.Err)
	}
	if err != nil && strings.Contains(err.Error(), "\n") {
		first, _, _ := strings.Cut(err.Error(), "\n")
		return errors.New(first)
	}
	return err
}

// briefCredential reports a failed sign-in in one line, with the ways out.
type briefCredential struct{ azcore.TokenCredential }

func (c briefCredential) GetToken(ctx context.Context, o policy.TokenRequestOptions) (azcore.AccessToken, error) {
	token, err := c.TokenCredential.GetToken(ctx, o)
	if err != nil {
		err = fmt.Errorf("cannot sign in (run \"az login\", set AZURE_CLIENT_ID and its companions, or give a connection string): %w", Explain(err))
	}
	return token, err
}

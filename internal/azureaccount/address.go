package azureaccount

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"strings"
)

// development is what UseDevelopmentStorage=true stands for. Microsoft
// publishes this key, which opens only an emulator.
const development = "AccountName=devstoreaccount1;" +
	"AccountKey=Eby8vdM02xNOcqFlqUwJPLlmEtlCDXJ1OUzFT50uSRZ6IFsuFq2UVErCz4I6tq/K1SZFPTOtr/KBHBeksoGMGw==;" +
	"BlobEndpoint=http://127.0.0.1:10000/devstoreaccount1;" +
	"QueueEndpoint=http://127.0.0.1:10001/devstoreaccount1;" +
	"TableEndpoint=http://127.0.0.1:10002/devstoreaccount1"

var services = []string{"Blob", "Queue", "Table"}

// An address says where an account is and how to sign in: with a key, with a
// signature that is part of each endpoint, or else with a token.
type address struct {
	endpoints map[string]string // by service
	name, key string
	signed    bool
}

// parse reads a connection string or an account URL. Its errors quote nothing
// of the text, since any part of a malformed one may be the secret.
func parse(text string) (address, error) {
	text = strings.Trim(text, "\ufeff \t\r\n\"'")
	if scheme, _, ok := strings.Cut(text, "://"); ok && !strings.Contains(scheme, "=") {
		return parseURL(text)
	}
	return parseConnectionString(text)
}

func parseURL(text string) (address, error) {
	malformed := errors.New("an account URL has the form https://ACCOUNT.blob.core.windows.net; for an emulator, give a connection string")
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "https" || u.User != nil || strings.Trim(u.Path, "/") != "" {
		return address{}, malformed
	}
	labels := strings.Split(strings.ToLower(u.Host), ".")
	for i := 1; i < len(labels)-1; i++ {
		if labels[i] != "blob" && labels[i] != "queue" && labels[i] != "table" {
			continue
		}
		a := address{endpoints: map[string]string{}, signed: u.RawQuery != ""}
		for _, service := range services {
			labels[i] = strings.ToLower(service)
			a.endpoints[service] = sign("https://"+strings.Join(labels, "."), u.RawQuery)
		}
		return a, nil
	}
	return address{}, malformed
}

func parseConnectionString(text string) (address, error) {
	settings := map[string]string{}
	for part := range strings.SplitSeq(text, ";") {
		name, value, ok := strings.Cut(part, "=")
		if !ok && strings.TrimSpace(part) != "" {
			return address{}, errors.New("the store is neither an account URL nor a connection string of the form NAME=VALUE;NAME=VALUE")
		}
		settings[strings.ToLower(strings.TrimSpace(name))] = strings.TrimSpace(value)
	}
	if strings.EqualFold(settings["usedevelopmentstorage"], "true") {
		return parseConnectionString(development)
	}

	signature := strings.TrimPrefix(settings["sharedaccesssignature"], "?")
	a := address{endpoints: map[string]string{}, name: settings["accountname"], key: settings["accountkey"], signed: signature != ""}
	if !a.signed && (a.name == "" || a.key == "") {
		return address{}, errors.New("the connection string needs AccountName and AccountKey, or SharedAccessSignature; to sign in with an identity, give the account's URL instead")
	}
	if _, err := base64.StdEncoding.DecodeString(a.key); err != nil {
		return address{}, errors.New("the connection string's AccountKey is not base64; copy it again")
	}
	for _, service := range services {
		endpoint := settings[strings.ToLower(service)+"endpoint"]
		if endpoint == "" && a.name != "" {
			endpoint = fmt.Sprintf("%s://%s.%s.%s", cmp.Or(settings["defaultendpointsprotocol"], "https"),
				a.name, strings.ToLower(service), cmp.Or(settings["endpointsuffix"], "core.windows.net"))
		}
		endpoint = sign(strings.TrimRight(endpoint, "/"), signature)
		if u, err := url.Parse(endpoint); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
			return address{}, fmt.Errorf("the connection string needs a valid AccountName, or a %sEndpoint that is an http or https URL", service)
		}
		a.endpoints[service] = endpoint
	}
	return a, nil
}

func sign(endpoint, signature string) string {
	if signature == "" {
		return endpoint
	}
	return endpoint + "/?" + signature
}

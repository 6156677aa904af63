package azureaccount

import (
	"regexp"
	"strings"
	"testing"
)

func TestHubsThatDifferGetLegalNamesThatDiffer(t *testing.T) {
	legal := regexp.MustCompile(`^[a-z0-9]{1,46}$`) // A control queue's name adds 17 characters, of 63.
	long := strings.Repeat("a", 62)
	hubs := map[string]string{}
	for _, hub := range []string{"ab", "AB", "a-b", "a_b", "a--b", "1", long + "a", long + "b"} {
		got := stem(hub)
		if other, taken := hubs[got]; taken || !legal.MatchString(got) {
			t.Errorf("hub %q is stored as %q; so is %q", hub, got, other)
		}
		hubs[got] = hub
	}
}

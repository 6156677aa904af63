package azure_test

import (
	"math/rand/v2"
	"testing"

	"github.com/rondohost/rondo/host/store"
	"github.com/rondohost/rondo/host/store/storetest"
	"github.com/rondohost/rondo/internal/azuretest"
)

// The suite runs against a service that now and then throttles a call or
// returns an empty page, as the real one does. The store must hide both.
func TestContract(t *testing.T) {
	storetest.Run(t, func(t *testing.T) func() store.Store {
		hub := azuretest.NewHub(t)
		return func() store.Store {
			through, random := new(azuretest.Transport), rand.New(rand.NewPCG(1, 2))
			through.Inject(func(azuretest.Kind) azuretest.Fault {
				switch n := random.IntN(100); {
				case n == 0:
					return azuretest.Throttle
				case n < 15:
					return azuretest.EmptyPage
				}
				return azuretest.None
			})
			return hub.Open(t, through)
		}
	})
}

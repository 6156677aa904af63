//go:build !wasip1 || !rondo_reseed || go1.27

package rondo

// reseed does nothing here. The runtime keeps the seed that it drew at its
// start, so the host initializes the module anew for each instance.
func reseed() {}

// alone cannot tell here, so every wait goes through Go's scheduler.
func alone() bool { return false }

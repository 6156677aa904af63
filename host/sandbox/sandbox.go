// Package sandbox runs guests. It checks their modules, gives them the ABI and
// WASI, and holds them to their limits, in the same way on every engine.
//
// An orchestrator reaches nothing but its [abi.Host]. An activity reaches what
// the [Config] grants, which by default is nothing.
package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rondohost/rondo/host/sandbox/internal/egress"
	"github.com/rondohost/rondo/host/sandbox/internal/engine"
	"github.com/rondohost/rondo/host/sandbox/internal/linear"
	"github.com/rondohost/rondo/host/sandbox/internal/rewrite"
	"github.com/rondohost/rondo/host/sandbox/internal/wasmtime"
	"github.com/rondohost/rondo/host/sandbox/internal/wazero"
)

// The defaults of a [Config].
const (
	DefaultMemoryBytesMax  = 512 << 20
	DefaultStepTimeMax     = 10 * time.Second
	DefaultActivityTimeMax = time.Minute
)

// ModuleBytesMax is the size of the largest module.
const ModuleBytesMax = 128 << 20

// pinnedGuestsMax is how many guests may be parked if each holds an OS thread.
// Go ends a process that has 10,000.
const pinnedGuestsMax = 1000

// A Config says how guests run. Its zero value is ready to use.
type Config struct {
	// Engine is "wazero", the default, or "wasmtime", which needs the build tag of that name.
	Engine string
	// CacheDir keeps compiled modules between runs. The default is in the
	// user's cache directory. If it cannot be written, nothing is kept.
	CacheDir string
	// MemoryBytesMax limits each guest's memory. It must be less than 4 GiB.
	MemoryBytesMax int64
	// StepTimeMax limits how long an orchestrator computes between two waits.
	// Time in which the host is frozen or has no processor does not count.
	StepTimeMax time.Duration
	// ActivityTimeMax does the same for an activity whose context has no deadline.
	ActivityTimeMax time.Duration

	// AllowHosts lists where activities may send HTTP requests, each as
	// HOST[:PORT]. A host may begin with "*." to stand for its subdomains.
	AllowHosts []string
	// Env is the activities' environment, each as NAME=VALUE.
	Env []string
	// Dirs lists directories that activities may read and write. A guest finds each
	// under its absolute path, and one given as data or ./data also at /data.
	Dirs []string
	// Secrets are values that activities may send but not see.
	Secrets []Secret

	// NoSnapshot initializes the module anew for each guest. It is slower, and behaves the same.
	NoSnapshot bool
}

// A Secret is an environment variable that holds only a placeholder. The host
// puts the value in its place in the headers of requests to one host, and takes
// the value out of every response.
type Secret struct {
	Name string
	// Host is a HOST[:PORT], which must also be allowed.
	Host  string
	Value string `json:"-"`
}

// String leaves the value out.
func (s Secret) String() string { return s.Name + "@" + s.Host }

// GoString leaves it out too.
func (s Secret) GoString() string { return s.String() }

// A Sandbox loads modules. It is safe for concurrent use.
type Sandbox struct {
	config Config
	engine engine.Engine
	http   *egress.Client
	env    []string
	mounts []*mount
	// born is when an activity's monotonic clock began.
	born time.Time

	mu      sync.Mutex
	modules map[*module]struct{} // nil once the sandbox is closed
}

var errClosed = errors.New("the sandbox or the module is closed")

// New returns a sandbox. An error says what is wrong with the configuration.
func New(config Config) (*Sandbox, error) {
	config.Engine = cmp.Or(config.Engine, "wazero")
	config.MemoryBytesMax = cmp.Or(config.MemoryBytesMax, DefaultMemoryBytesMax)
	config.StepTimeMax = cmp.Or(config.StepTimeMax, DefaultStepTimeMax)
	config.ActivityTimeMax = cmp.Or(config.ActivityTimeMax, DefaultActivityTimeMax)
	if config.MemoryBytesMax < rewrite.PageBytes || config.MemoryBytesMax >= 4<<30 {
		return nil, fmt.Errorf("a guest's memory limit must be at least 64 KiB and less than 4 GiB, not %d bytes", config.MemoryBytesMax)
	}
	if config.StepTimeMax < 0 || config.ActivityTimeMax < 0 {
		return nil, errors.New("a guest's time limit cannot be negative")
	}
	if config.CacheDir == "" {
		if dir, err := os.UserCacheDir(); err == nil {
			config.CacheDir = filepath.Join(dir, "rondo")
		}
	}

	s := &Sandbox{config: config, born: time.Now(), modules: map[*module]struct{}{}}
	var err error
	switch config.Engine {
	case "wazero":
		s.engine = wazero.New()
	case "wasmtime":
		s.engine, err = wasmtime.New()
	default:
		err = fmt.Errorf("there is no engine %q; use wazero or wasmtime", config.Engine)
	}
	if err == nil {
		err = s.grant()
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// grant prepares what activities may reach.
func (s *Sandbox) grant() (err error) {
	if s.http, err = egress.New(s.config.AllowHosts); err != nil {
		return err
	}
	env := map[string]string{}
	for _, dir := range s.config.Dirs {
		mounts, err := mountDir(dir)
		if err != nil {
			return err
		}
		s.mounts = append(s.mounts, mounts...)
		// Without this, Go takes the first directory for the working one.
		env["PWD"] = "/"
	}
	for i, variable := range s.config.Env {
		name, value, ok := strings.Cut(variable, "=")
		if !ok || name == "" || strings.Contains(variable, "\x00") {
			return fmt.Errorf("--env number %d must be NAME=VALUE, with no NUL byte", i+1)
		}
		env[name] = value
	}
	for _, secret := range s.config.Secrets {
		placeholder, err := s.http.AddSecret(secret.Name, secret.Host, secret.Value)
		if err != nil {
			return fmt.Errorf("--secret %s: %w", secret, err)
		}
		if value, given := env[secret.Name]; given && value != placeholder {
			return fmt.Errorf("%s is given to both --env and --secret; keep one", secret.Name)
		}
		env[secret.Name] = placeholder
	}
	for name, value := range env {
		s.env = append(s.env, name+"="+value)
	}
	slices.Sort(s.env)
	return nil
}

// ParkedMax is how many orchestrators may be kept at their idle points at once,
// whatever their size. It is 0 if only memory limits them.
func (s *Sandbox) ParkedMax() int {
	if s.engine.PinsThread() {
		return pinnedGuestsMax
	}
	return linear.MemoriesMax
}

// Close closes every module, and takes away what was granted.
func (s *Sandbox) Close() {
	s.mu.Lock()
	modules := s.modules
	s.modules = nil
	s.mu.Unlock()
	for m := range modules {
		m.Close()
	}
	for _, m := range s.mounts {
		_ = m.root.Close()
	}
	if s.http != nil {
		s.http.Close()
	}
}

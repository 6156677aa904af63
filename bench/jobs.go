package main

import (
	"time"

	"github.com/rondohost/rondo/internal/workload"
)

// A system is a program under systems/, on one store or with one guest.
type system struct {
	name, title, program string
	postgres             bool
	// guest is a project's directory, goGuest, nativeGuest, or empty for a peer.
	guest string
	// sdk are patterns of the SDK's source files.
	sdk []string
}

const (
	goGuest      = "go"
	nativeGuest  = "native"
	structsGuest = "guests/structs"
)

var (
	rondoSQLite   = &system{name: "rondo-sqlite", title: "rondo, SQLite", program: "rondo", guest: goGuest}
	rondoPostgres = &system{name: "rondo-postgres", title: "rondo, PostgreSQL", program: "rondo", guest: goGuest, postgres: true}
	rondoStructs  = &system{name: "rondo-sqlite-structs", title: "rondo, SQLite, with structs", program: "rondo", guest: structsGuest}
	rondoNative   = &system{name: "rondo-sqlite-native", title: "rondo, SQLite, with no Wasm", program: "rondo", guest: nativeGuest}
	dbosSQLite    = &system{name: "dbos-sqlite", title: "DBOS, SQLite", program: "dbos"}
	dbosPostgres  = &system{name: "dbos-postgres", title: "DBOS, PostgreSQL", program: "dbos", postgres: true}
	goWorkflows   = &system{name: "go-workflows", title: "go-workflows, SQLite", program: "goworkflows"}
	temporal      = &system{name: "temporal", title: "Temporal, development server", program: "temporal"}

	peers    = []*system{dbosSQLite, dbosPostgres, goWorkflows, temporal}
	compared = append([]*system{rondoSQLite, rondoPostgres, rondoStructs, rondoNative}, peers...)

	inGo        = language("go", "Go", goGuest, "go/rondo/*.go")
	inGoAtLarge = language("go-structs", "Go, with structs and a time-out", structsGuest)
	inRust      = language("rust", "Rust", "../guests/rust/examples/chain", "rust/rondo/src/*.rs")
	inNative    = language("native", "native Go, no Wasm", nativeGuest)

	languages = []*system{
		inGo,
		inGoAtLarge,
		inRust,
		language("typescript", "TypeScript", "../guests/typescript/examples/chain",
			"typescript/sdk/*.ts", "typescript/sdk/web/*.ts", "typescript/runtime/*.c"),
		language("c", "C", "guests/c", "c/rondo.h"),
		inNative,
	}
)

func language(name, title, guest string, sdk ...string) *system {
	return &system{name: "rondo-" + name, title: title, program: "rondo", guest: guest, sdk: sdk}
}

// A job is a cell to run.
type job struct {
	system   *system
	workload string
	timeout  time.Duration
	// once is for a cell too slow to repeat.
	once bool
}

func (j job) systemName() string   { return j.system.name }
func (j job) workloadName() string { return j.workload }

// jobs returns one round. The systems take turns at each workload, so that a
// change in the machine's pace meets them all.
func jobs() (all []job) {
	const timeout = 30 * time.Second
	for _, w := range workload.Main {
		for _, s := range compared {
			all = append(all, job{s, w.Name, timeout, false})
		}
	}
	for _, s := range languages {
		all = append(all, job{s, "language", timeout, false})
	}
	for _, name := range []string{"long-chain", "wide-fanout", "rewind", "rewind-siblings", "takeover", "second-run"} {
		all = append(all, job{rondoSQLite, name, timeout, false})
	}
	for _, name := range []string{"idle", "overload", "overload-spin"} {
		all = append(all, job{rondoSQLite, name, timeout, true})
	}
	return append(all, job{rondoSQLite, "waiting", 3 * timeout, true}, job{rondoSQLite, "full-store", 4 * timeout, true})
}

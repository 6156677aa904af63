package mutant

var (
	randomTrees = []string{"./host", "-run", "TestRandomTrees"}
	// The simulation stops at its first failure, so the seeds to spare cost nothing.
	simulation = []string{"./test/simulation", "-seeds", "5000"}
)

var bugs = []bug{
	{"a revival dispatches nothing again", []edit{
		{"replay/advance.go", "if revived {", "if false {"},
	}, randomTrees},
	{"a repeated TaskScheduled is not ignored", []edit{
		{"replay/ledger.go", "if first.id != e.Task {", "if true {"},
	}, randomTrees},
	{"late outcomes are dropped", []edit{
		{"replay/advance.go", "t == nil || t.outcome != nil ||", "t == nil || t.outcome != nil || !m.run.live() || t.canceled ||"},
	}, randomTrees},
	{"no fence", []edit{
		{"host/partition.go", "p.store.Fence(p.gate, p.Index, p.Epoch)", "p.store.Fence(p.gate, p.Index, 1)"},
		{"host/commit.go", "p.Index, p.Epoch, changes)", "p.Index, 1, changes)"},
	}, simulation},
	{"send before commit", []edit{
		{"host/turn.go", "gate, claimed := t.dispatch(ch, step)", "_ = t.deliverAll(t.ctx, &ch.instance, ch.Put)\ngate, claimed := t.dispatch(ch, step)"},
	}, simulation},
	{"no deduplication of events", []edit{
		{"replay/advance.go", "return !m.keys[e.Key]", "return true"},
	}, simulation},
	{"no deduplication of outcomes", []edit{
		{"replay/advance.go", "t == nil || t.outcome != nil ||", "t == nil ||"},
	}, simulation},
	{"no admission check", []edit{
		{"host/job.go", "if !gate.Open() {", "if false {"},
	}, simulation},
	{"recovery of a live claim", []edit{
		{"host/recover.go", "if hasWorker(leases, held.Worker) {", "if false && hasWorker(leases, held.Worker) {"},
	}, simulation},
	{"a commit recreates a purged row", []edit{
		{"host/store/memory/instances.go", "if in == nil && c.Expect == 0 {", "if in == nil {"},
	}, simulation},
	{"a late start recreates a purged child", []edit{
		{"host/start.go", "row, start, child)", "row, start, false)"},
	}, simulation},
	{"a claim whose reply was lost is never handed back", []edit{
		{"host/recover.go", "orphans = append(orphans, item)", ""},
	}, simulation},
	{"new instances queue ahead of running ones", []edit{
		{"host/dispatch.go", "item.Rank++", ""},
	}, []string{"./host", "-run", "TestUnderOverload"}},
}

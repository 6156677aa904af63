# shellcheck shell=bash
# The second engine is behind a build tag, which the other checks leave out.
(
	export RONDO_TEST_STRICT=1
	go vet -tags wasmtime ./host/sandbox/... ./test/polyglot
	# The conformance tests have a subtest for each engine, and wazero's run with all other tests.
	go test -tags wasmtime -skip 'Conform/^wazero$' ./host/sandbox ./host/sandbox/internal/wasmtime ./test/polyglot
	go test -tags wasmtime -run 'Conform/^wasmtime$' ./guests/c ./guests/go/conformance ./guests/rust ./guests/typescript
)

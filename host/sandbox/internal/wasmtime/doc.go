// Package wasmtime is the sandbox's second engine. It needs cgo, and so is
// built only with the tag "wasmtime".
package wasmtime

// Takes 16 MiB from C in a method and 8 MiB in a goroutine, waits for a while, and exits with status 3.
package main

// #include <stdlib.h>
import "C"

import (
	"os"
	"time"
)

type Grid struct{ cells *C.char }

//go:noinline
func (grid *Grid) Build() { grid.cells = (*C.char)(C.malloc(16 << 20)) }

//go:noinline
func loadTable(done chan bool) { done <- C.calloc(8, 1<<20) != nil }

func main() {
	new(Grid).Build()
	done := make(chan bool)
	go loadTable(done)
	<-done
	time.Sleep(300 * time.Millisecond)
	os.Exit(3)
}

// Go makes its system calls itself, here into memory that C has allocated.
package main

// #include <stddef.h>
import "C"

import (
	"syscall"
	"unsafe"
)

//export read_into
func read_into(target unsafe.Pointer, size C.size_t, file C.int) {
	if _, err := syscall.Pread(int(file), unsafe.Slice((*byte)(target), size), 0); err != nil {
		panic(err)
	}
}

func main() {}

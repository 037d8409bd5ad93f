// Package tax has a dot in the last part of its path, which symbols spell as %2e.
package tax

import (
	"fmt"
	"os"
	"runtime"
	"strings"
)

// Mark prints the file offset of the call, a tab, and the functions said to run there.
//
//go:noinline
func Mark(functions string) {
	var callers [1]uintptr
	runtime.Callers(2, callers[:])
	call := callers[0] - 1
	maps, _ := os.ReadFile("/proc/self/maps")
	for _, line := range strings.Split(string(maps), "\n") {
		var start, end, offset uintptr
		var rights string
		fmt.Sscanf(line, "%x-%x %s %x", &start, &end, &rights, &offset)
		if start <= call && call < end {
			fmt.Printf("%x\t%s\n", call-start+offset, functions)
		}
	}
}

//go:noinline
func Add() { Mark("example.com/shop/tax.v2.Add") }

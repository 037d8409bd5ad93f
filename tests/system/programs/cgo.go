// Usage: cgo SECONDS. Three quarters go to C's heavy, called from Go, and the rest to C's light.
package main

/*
#include "burn.h"
static FRAME void heavy(double seconds) { BURN(seconds * 0.75); }
static FRAME void light(double seconds) { BURN(seconds * 0.25); }
*/
import "C"

import (
	"os"
	"strconv"
)

//go:noinline
func callHeavy(seconds float64) {
	C.heavy(C.double(seconds))
}

func main() {
	seconds, _ := strconv.ParseFloat(os.Args[1], 64)
	callHeavy(seconds)
	C.light(C.double(seconds))
}

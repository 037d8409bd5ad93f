//go:build with_c

package main

// int answer(void) { return 42; }
import "C"

func init() { C.answer() }

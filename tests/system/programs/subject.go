// Usage: subject SECONDS [yield]
// Three quarters go to heavy, 300 calls deep in a goroutine, and the rest to light. Both spend it
// in a leaf that has no frame. With yield, it first keeps the scheduler busy for as long.
package main

import (
	"os"
	"runtime"
	"strconv"
	"syscall"
)

var sink int

func cpuSeconds() float64 {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return float64(usage.Utime.Nano()+usage.Stime.Nano()) / 1e9
}

//go:noinline
func spin() {
	for i := 0; i < 200000; i++ {
		sink += i
	}
}

//go:noinline
func heavy(seconds float64) {
	for end := cpuSeconds() + seconds*0.75; cpuSeconds() < end; {
		spin()
	}
}

//go:noinline
func light(seconds float64) {
	for end := cpuSeconds() + seconds*0.25; cpuSeconds() < end; {
		spin()
	}
}

func descend(depth int, then func()) {
	if depth == 0 {
		then()
	} else {
		descend(depth-1, then)
	}
}

func main() {
	seconds, _ := strconv.ParseFloat(os.Args[1], 64)
	for len(os.Args) > 2 && cpuSeconds() < seconds {
		for i := 0; i < 1000; i++ {
			runtime.Gosched()
		}
	}
	done := make(chan bool)
	go func() {
		descend(300, func() { heavy(seconds) })
		done <- true
	}()
	<-done
	light(seconds)
}

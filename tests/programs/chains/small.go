// A known chain that needs nothing but the runtime, and so is quick to build for any architecture.
package main

var sink int

// Without a check of the stack, the scheduler cannot take over here.
//
//go:nosplit
//go:noinline
func leaf(rounds int) {
	for i := 0; i < rounds; i++ {
		sink += i
	}
}

//go:noinline
func middle(rounds int) { leaf(rounds); sink++ }

//go:noinline
func outer(rounds int) { middle(rounds); sink++ }

func main() {
	outer(1)
	outer(100000000)
}

// The stack of deep() is moved several times while its calls are pending.
package main

//go:noinline
func deep(n int) int {
	var room [256]int
	room[n] = 1
	if n == 0 {
		return 0
	}
	return deep(n-1) + room[n]
}

func main() {
	println(deep(100))
}

// Frameless spends its time in a function with no frame, and in one that has a frame.
package main

//go:noinline
func bare(n int) (sum int) {
	for i := range n {
		sum += i * i
	}
	return sum
}

//go:noinline
func framed(n int) (sum int) {
	for i := range n {
		sum += i * i
	}
	return sum + bare(0)
}

//go:noinline
func caller() int { return bare(1e8) + framed(1e8) }

func main() { caller() }

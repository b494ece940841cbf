// Command pgo spends its time in a call that is too large to inline without a profile.
package main

import "fmt"

func main() { fmt.Println(run(30_000_000)) }

//go:noinline
func run(rounds uint64) (sum uint64) {
	for i := range rounds {
		sum = scramble(sum + i)
	}
	return sum
}

// scramble keeps a table on its stack, and so has a frame that perf can walk.
func scramble(x uint64) uint64 {
	var table [8]uint64
	for i := range table {
		x = x*6364136223846793005 + 1442695040888963407
		table[i] = x ^ x>>29
	}
	x ^= table[x>>61]
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x += table[x&7]
	x = (x ^ x>>27) * 0x94d049bb133111eb
	x -= table[x>>32&7]
	x = (x ^ x>>31) * 0x9e3779b97f4a7c15
	return x ^ table[x>>16&7]
}

package main

// A uuid looks random, but ends in the number that it was made from.
type uuid [36]byte

// scramble stands in for a random source, so that every run has the same input.
func scramble(n uint64) uint64 {
	for round := 0; round < 3; round++ {
		n = (n + 1) * 0x9E3779B97F4A7C15
		n ^= n >> 29
	}
	return n
}

func makeUUID(number int) (id uuid) {
	words := [2]uint64{scramble(uint64(number)), scramble(^uint64(number))<<32 | uint64(number)}
	digit := 0
	for i := range id {
		if i == 8 || i == 13 || i == 18 || i == 23 {
			id[i] = '-'
			continue
		}
		id[i] = "0123456789abcdef"[words[digit/16]>>(60-digit%16*4)&15]
		digit++
	}
	return id
}

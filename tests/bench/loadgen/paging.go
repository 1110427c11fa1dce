package main

import (
	"fmt"
	"sort"
	"strconv"
	"strings"
)

// A listQuery is one request for a page of allocations.
type listQuery struct {
	namespace, prefix, token string
	size                     int
	slim, reverse            bool
	oldPaging                bool // tokens are compared as strings, as before Nomad 1.10.2
}

// A shelf holds the numbers of the allocations whose IDs begin with the same byte.
type shelf struct {
	numbers []int
	sorted  bool
}

func (c *cluster) shelve(n int) {
	s := &c.byFirstByte[scramble(uint64(n))>>56]
	s.numbers, s.sorted = append(s.numbers, n), false
}

// inOrderOfID gives those on a shelf that have not been collected.
func (c *cluster) inOrderOfID(s *shelf) []int {
	kept := s.numbers[:0]
	for _, n := range s.numbers {
		if !c.allocations[n].collected {
			kept = append(kept, n)
		}
	}
	if !s.sorted {
		sort.Slice(kept, func(i, j int) bool {
			return scramble(uint64(kept[i])) < scramble(uint64(kept[j]))
		})
	}
	s.numbers, s.sorted = kept, true
	return kept
}

// walk visits the table in Nomad's order until `visit` says no: by ID under a prefix, else by age.
func (c *cluster) walk(q listQuery, visit func(n int) bool) {
	prefix := q.prefix
	if prefix == "" {
		for i := c.oldest; i < len(c.allocations); i++ {
			n := i
			if q.reverse {
				n = len(c.allocations) - 1 - (i - c.oldest)
			}
			if !c.allocations[n].collected && !visit(n) {
				return
			}
		}
		return
	}
	firstByte, _ := strconv.ParseUint(prefix[:2], 16, 8)
	for _, n := range c.inOrderOfID(&c.byFirstByte[firstByte]) {
		if id := makeUUID(n); strings.HasPrefix(string(id[:]), prefix) && !visit(n) {
			return
		}
	}
}

func (c *cluster) tokenOf(n int, q listQuery) string {
	id := makeUUID(n)
	if q.prefix != "" {
		return string(id[:])
	}
	return fmt.Sprintf("%d.%s", c.allocations[n].created, id[:])
}

// isBefore tells whether Nomad skips the allocation while it looks for the query's token.
func (c *cluster) isBefore(n int, q listQuery) bool {
	if q.prefix != "" || q.oldPaging {
		return c.tokenOf(n, q) < q.token
	}
	indexText, id, _ := strings.Cut(q.token, ".")
	index, _ := strconv.ParseUint(indexText, 10, 32)
	if created := uint64(c.allocations[n].created); created != index {
		return created < index
	}
	// Nomad orders those of one index by ID. Here they are by number, with which an ID ends.
	number, _ := strconv.ParseUint(id[len(id)-8:], 16, 32)
	return n < int(number)
}

// page appends a JSON list of allocations, and gives the next page's token.
func (c *cluster) page(out []byte, q listQuery) (body []byte, next string) {
	out = append(out, '[')
	listed, seeking := 0, q.token != ""
	c.walk(q, func(n int) bool {
		if (q.namespace != "*" && q.namespace != c.jobOf(n).namespace) || (seeking && c.isBefore(n, q)) {
			return true
		}
		seeking = false
		if listed == q.size {
			next = c.tokenOf(n, q)
			return false
		}
		if listed++; listed > 1 {
			out = append(out, ',')
		}
		who := c.identify(n)
		if step := &who.job.story.Steps[c.allocations[n].step]; q.slim {
			out = step.Slim.fill(out, who)
		} else {
			out = step.Stub.fill(out, who)
		}
		return true
	})
	return append(out, ']'), next
}

package main

import (
	"fmt"
	"sort"
	"strconv"
	"sync"
)

const (
	inFlight     = 1000 // allocations that are part-way through their stories at any time
	largestFrame = 8    // updates that share a Raft entry
)

var namespaces = []string{"default", "payments", "search", "batch"}

type job struct {
	name, namespace string
	story           *story
	count           int // its allocations at the start
}

type node struct {
	id   uuid
	name string
}

type allocation struct {
	created, modified uint32
	step              uint8
	collected         bool
}

// A cluster is the fake's state. An allocation's job and node follow from its number.
type cluster struct {
	sync.Mutex
	library     *library
	jobs        []job
	jobsByName  map[string]*job
	nodes       []node
	allocations []allocation
	byFirstByte [256]shelf
	moving      []int // those in flight, the next to be updated first
	index       uint64
	retain      int
	swept       int            // collection has looked at all before this one
	oldest      int            // all before this one are collected
	expected    map[string]int // the daemon's totals, once nothing is in flight
	onStart     func(job, node string)
}

func newCluster(l *library, jobs, nodes, standing, retain int) *cluster {
	c := &cluster{library: l, index: 100, retain: retain, expected: map[string]int{}}
	var deck []*story
	for _, s := range l.Stories {
		for i := 0; i < s.Share; i++ {
			deck = append(deck, s)
		}
	}
	for i := 0; i < jobs; i++ {
		name := fmt.Sprintf("service-%d", i)
		c.jobs = append(c.jobs, job{name, namespaces[i%len(namespaces)], deck[i%len(deck)], 0})
	}
	c.jobsByName = map[string]*job{}
	for i := range c.jobs {
		c.jobsByName[c.jobs[i].name] = &c.jobs[i]
	}
	for i := 0; i < nodes; i++ {
		c.nodes = append(c.nodes, node{makeUUID(1<<31 + i), fmt.Sprintf("worker-%d", i)})
	}
	sort.Slice(c.nodes, func(i, j int) bool { return string(c.nodes[i].id[:]) < string(c.nodes[j].id[:]) })
	for n := 0; n < standing; n++ {
		c.index++
		c.jobOf(n).count++
		step := uint8(c.jobOf(n).story.RestStep)
		c.allocations = append(c.allocations, allocation{uint32(c.index), uint32(c.index), step, false})
		c.shelve(n)
	}
	return c
}

func (c *cluster) jobOf(n int) *job {
	return &c.jobs[scramble(uint64(2*n))%uint64(len(c.jobs))]
}

func (c *cluster) identify(n int) *identity {
	a := c.allocations[n]
	place := &c.nodes[scramble(uint64(2*n+1))%uint64(len(c.nodes))]
	return &identity{makeUUID(n), c.jobOf(n), place, uint64(a.created), uint64(a.modified)}
}

func (c *cluster) hasEnded(n int) bool {
	return int(c.allocations[n].step) == len(c.jobOf(n).story.Steps)-1
}

func (c *cluster) place() int {
	n := len(c.allocations)
	c.allocations = append(c.allocations, allocation{created: uint32(c.index), modified: uint32(c.index)})
	c.shelve(n)
	for name, count := range c.jobOf(n).story.Totals {
		c.expected[name] += count
	}
	return n
}

// nextUpdate changes one allocation, which this frame has not yet changed, and gives its number.
func (c *cluster) nextUpdate(placing bool) (n int, ok bool) {
	if placing && len(c.moving) < inFlight {
		return c.place(), true
	}
	if len(c.moving) == 0 || uint64(c.allocations[c.moving[0]].modified) == c.index {
		return 0, false
	}
	n, c.moving = c.moving[0], c.moving[1:]
	c.allocations[n].step++
	c.allocations[n].modified = uint32(c.index)
	return n, true
}

// nextFrame appends one line of the event stream. It has no updates once all stories have ended.
func (c *cluster) nextFrame(out []byte, placing bool) (frame []byte, updates int) {
	c.Lock()
	defer c.Unlock()
	c.index++
	out = append(out, `{"Events":[`...)
	for size := 1 + int(scramble(c.index)%largestFrame); updates < size; updates++ {
		n, ok := c.nextUpdate(placing)
		if !ok {
			break
		}
		if updates > 0 {
			out = append(out, ',')
		}
		who, step := c.identify(n), int(c.allocations[n].step)
		out = who.job.story.Steps[step].Event.fill(out, who)
		if step == who.job.story.StartStep && c.onStart != nil {
			c.onStart(who.job.name, who.node.name)
		}
		if !c.hasEnded(n) {
			c.moving = append(c.moving, n)
		}
	}
	if c.retain > 0 {
		c.collectBefore(len(c.allocations) - c.retain)
	}
	out = strconv.AppendUint(append(out, `],"Index":`...), c.index, 10)
	return append(out, "}\n"...), updates
}

// collectBefore removes the ended allocations with lower numbers. Like Nomad, it sends no event.
func (c *cluster) collectBefore(limit int) {
	for ; c.swept < limit && c.swept < len(c.allocations); c.swept++ {
		if c.hasEnded(c.swept) {
			c.allocations[c.swept].collected = true
			c.expected["task.destroy"] += c.jobOf(c.swept).story.Tasks
		}
	}
	for c.oldest < c.swept && c.allocations[c.oldest].collected {
		c.oldest++
	}
}

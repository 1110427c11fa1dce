package main

import (
	"encoding/json"
	"os"
	"regexp"
	"strconv"
	"time"
)

var holePattern = regexp.MustCompile(`@(ID|JOB|NAMESPACE|NODE|NODE_ID|CREATE_INDEX|MODIFY_INDEX|COUNT|NOW)@`)

// A template is recorded JSON, cut at its holes. It has one more text than holes.
type template struct {
	texts, holes []string
}

type identity struct {
	id                uuid
	job               *job
	node              *node
	created, modified uint64
}

// A story is the life of one recorded allocation.
type story struct {
	Steps     []struct{ Event, Stub, Slim template }
	StartStep int // the step at which a task first starts, or -1
	RestStep  int // where it stays if it exists from the start
	Tasks     int
	Share     int
	Totals    map[string]int
}

type library struct {
	Stories      []*story
	Node, Stats  template
	Job, JobStub *template // not in every library
}

func loadLibrary(path string) *library {
	data, err := os.ReadFile(path)
	check(err)
	var l library
	check(json.Unmarshal(data, &l))
	return &l
}

func (t *template) UnmarshalText(text []byte) error {
	t.texts = holePattern.Split(string(text), -1)
	t.holes = holePattern.FindAllString(string(text), -1)
	return nil
}

func (t *template) fill(out []byte, who *identity) []byte {
	for i, hole := range t.holes {
		out = append(out, t.texts[i]...)
		switch hole {
		case "@ID@":
			out = append(out, who.id[:]...)
		case "@JOB@":
			out = append(out, who.job.name...)
		case "@NAMESPACE@":
			out = append(out, who.job.namespace...)
		case "@NODE@":
			out = append(out, who.node.name...)
		case "@NODE_ID@":
			out = append(out, who.node.id[:]...)
		case "@CREATE_INDEX@":
			out = strconv.AppendUint(out, who.created, 10)
		case "@MODIFY_INDEX@":
			out = strconv.AppendUint(out, who.modified, 10)
		case "@COUNT@":
			out = strconv.AppendInt(out, int64(who.job.count), 10)
		case "@NOW@":
			out = strconv.AppendInt(out, time.Now().UnixNano(), 10)
		}
	}
	return append(out, t.texts[len(t.holes)]...)
}

// Command narrow decodes each line of an event stream with encoding/json, into a struct of just
// what a lifecycle counter needs, and prints the number of events.
package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"log"
	"os"
)

type taskState struct {
	State                              string
	Failed                             bool
	Restarts                           int
	StartedAt, FinishedAt, LastRestart string
	Events                             []struct {
		Type             string
		Time             int64
		ExitCode, Signal int
		FailsTask        bool
	}
}

type allocation struct {
	ID, Namespace, JobID, TaskGroup, NodeID, NodeName string
	ClientStatus, DesiredStatus                       string
	CreateIndex, ModifyIndex                          uint64
	TaskStates                                        map[string]taskState
}

type frame struct {
	Index  uint64
	Events []struct {
		Payload struct{ Allocation allocation }
	}
}

func main() {
	file, err := os.Open(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	lines := bufio.NewScanner(file)
	lines.Buffer(make([]byte, 1<<20), 1<<20)
	events := 0
	for lines.Scan() {
		var f frame
		if err := json.Unmarshal(lines.Bytes(), &f); err != nil {
			log.Fatal(err)
		}
		events += len(f.Events)
	}
	fmt.Println(events)
}

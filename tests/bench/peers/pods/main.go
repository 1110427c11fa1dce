// Command pods decodes each frame of a Kubernetes watch with encoding/json, into a struct of just
// what a lifecycle counter needs, and prints the number of pods.
package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"log"
	"os"
)

type state struct {
	Waiting    *struct{ Reason string }
	Running    *struct{ StartedAt string }
	Terminated *struct {
		ExitCode                                   int
		Reason, StartedAt, FinishedAt, ContainerID string
	}
}

type containerStatus struct {
	Name             string
	RestartCount     int
	State, LastState state
}

type container struct{ Name, RestartPolicy string }

type pod struct {
	Metadata struct {
		Name, Namespace, UID, ResourceVersion string
		CreationTimestamp, DeletionTimestamp  string
		DeletionGracePeriodSeconds            int
		Labels                                map[string]string
		OwnerReferences                       []struct {
			Kind, Name string
			Controller bool
		}
	}
	Spec struct {
		NodeName, RestartPolicy    string
		Containers, InitContainers []container
	}
	Status struct {
		Phase, Reason                            string
		Conditions                               []struct{ Type, Status, Reason string }
		ContainerStatuses, InitContainerStatuses []containerStatus
	}
}

func main() {
	file, err := os.Open(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	lines := bufio.NewScanner(file)
	lines.Buffer(make([]byte, 1<<20), 1<<20)
	pods := 0
	for lines.Scan() {
		var frame struct {
			Type   string
			Object pod
		}
		if err := json.Unmarshal(lines.Bytes(), &frame); err != nil {
			log.Fatal(err)
		}
		if frame.Object.Metadata.UID != "" {
			pods++
		}
	}
	fmt.Println(pods)
}

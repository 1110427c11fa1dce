package main

import (
	"compress/gzip"
	"fmt"
	"io"
	"math"
	"net/http"
	"sort"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// api is the part of Nomad's HTTP API that the daemon uses.
type api struct {
	cluster       *cluster
	compress      bool
	oldPaging     bool
	plays         chan func(http.ResponseWriter) // each is run by an open event stream
	pages         sync.Pool
	subscriptions atomic.Int64
	statsServed   atomic.Int64
}

func (a *api) route(mux *http.ServeMux) {
	mux.HandleFunc("/v1/event/stream", a.stream)
	mux.HandleFunc("/v1/allocations", a.allocations)
	mux.HandleFunc("/v1/nodes", a.nodes)
	mux.HandleFunc("/v1/node/", a.node)
	mux.HandleFunc("/v1/client/allocation/", a.stats)
	mux.HandleFunc("/v1/jobs", a.jobs)
	mux.HandleFunc("/v1/job/", a.job)
	for _, path := range []string{"/v1/evaluations", "/v1/deployments"} {
		mux.HandleFunc(path, func(w http.ResponseWriter, r *http.Request) {
			a.sendList(w, r, []byte("[]"), a.index(), "")
		})
	}
}

func number(r *http.Request, name string, otherwise int) int {
	if value, err := strconv.Atoi(r.FormValue(name)); err == nil && value > 0 {
		return value
	}
	return otherwise
}

func (a *api) index() uint64 {
	a.cluster.Lock()
	defer a.cluster.Unlock()
	return a.cluster.index
}

func (a *api) stream(w http.ResponseWriter, r *http.Request) {
	a.subscriptions.Add(1)
	for {
		io.WriteString(w, "{}\n")
		w.(http.Flusher).Flush()
		select {
		case run := <-a.plays:
			run(w)
		case <-time.After(30 * time.Second):
		case <-r.Context().Done():
			return
		}
	}
}

func (a *api) sendList(w http.ResponseWriter, r *http.Request, body []byte, index uint64, next string) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("X-Nomad-Index", strconv.FormatUint(index, 10))
	w.Header().Set("X-Nomad-KnownLeader", "true")
	if next != "" {
		w.Header().Set("X-Nomad-NextToken", next)
	}
	if !a.compress || !strings.Contains(r.Header.Get("Accept-Encoding"), "gzip") {
		w.Write(body)
		return
	}
	w.Header().Set("Content-Encoding", "gzip")
	packer := gzip.NewWriter(w)
	packer.Write(body)
	packer.Close()
}

func (a *api) allocations(w http.ResponseWriter, r *http.Request) {
	query := listQuery{
		namespace: r.FormValue("namespace"),
		prefix:    r.FormValue("prefix"),
		token:     r.FormValue("next_token"),
		size:      number(r, "per_page", math.MaxInt),
		slim:      r.FormValue("task_states") == "false",
		reverse:   r.FormValue("reverse") == "true",
		oldPaging: a.oldPaging,
	}
	if query.namespace == "" {
		query.namespace = "default"
	}
	if len(query.prefix)%2 != 0 {
		http.Error(w, "Input (without hyphens) must be even length", http.StatusInternalServerError)
		return
	}
	room, _ := a.pages.Get().([]byte)
	a.cluster.Lock()
	body, next := a.cluster.page(room[:0], query)
	index := a.cluster.index
	a.cluster.Unlock()
	a.sendList(w, r, body, index, next)
	a.pages.Put(body)
}

func (a *api) nodes(w http.ResponseWriter, r *http.Request) {
	nodes := a.cluster.nodes
	token, size := r.FormValue("next_token"), number(r, "per_page", len(nodes))
	from := sort.Search(len(nodes), func(i int) bool { return string(nodes[i].id[:]) >= token })
	body, next := []byte("["), ""
	for i := from; i < len(nodes) && i < from+size; i++ {
		if i > from {
			body = append(body, ',')
		}
		body = a.cluster.library.Node.fill(body, &identity{node: &nodes[i]})
	}
	if from+size < len(nodes) {
		next = string(nodes[from+size].id[:])
	}
	a.sendList(w, r, append(body, ']'), a.index(), next)
}

// node gives racks of twenty, and a few kernels and systems that cut across them.
func (a *api) node(w http.ResponseWriter, r *http.Request) {
	nodes, id := a.cluster.nodes, strings.TrimPrefix(r.URL.Path, "/v1/node/")
	i := sort.Search(len(nodes), func(i int) bool { return string(nodes[i].id[:]) >= id })
	if i == len(nodes) {
		http.NotFound(w, r)
		return
	}
	listed := a.cluster.library.Node.fill(nil, &identity{node: &nodes[i]})
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `%s,"Meta":{"rack":"r%d"},"Attributes":{"kernel.version":"6.%d","os.name":"os%d"}}`,
		listed[:len(listed)-1], i/20, i%7, i%3)
}

func (a *api) stats(w http.ResponseWriter, r *http.Request) {
	a.statsServed.Add(1)
	w.Header().Set("Content-Type", "application/json")
	w.Write(a.cluster.library.Stats.fill(nil, nil))
}

// Command loadgen is a fake Nomad on loopback, made of recorded allocations, and a StatsD
// receiver that adds up what the daemon makes of them. It prints its URL, and serves until its
// lifetime ends. With -write it saves an event stream instead, and prints the right totals.
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"time"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func writeStream(c *cluster, path string, updates int) {
	file, err := os.Create(path)
	check(err)
	report, err := play(c, file, updates, 0)
	check(err)
	check(file.Close())
	check(json.NewEncoder(os.Stdout).Encode(report))
}

func main() {
	stories := flag.String("stories", "", "a library of templates, made by stories.py")
	jobs := flag.Int("jobs", 50, "number of jobs")
	nodes := flag.Int("nodes", 20, "number of nodes")
	standing := flag.Int("allocations", 0, "allocations that exist from the start")
	retain := flag.Int("retain", 0, "collect ended allocations once this many newer ones exist")
	compress := flag.Bool("gzip", false, "compress lists, as Nomad does")
	oldPaging := flag.Bool("old-paging", false, "page as Nomad did before 1.10.2")
	socket := flag.String("statsd", "", "path of a unix datagram socket to receive StatsD on")
	lifetime := flag.Duration("lifetime", 20*time.Minute, "exit after this long")
	output := flag.String("write", "", "write an event stream to this file and exit")
	updates := flag.Int("updates", 1000, "about how many updates -write writes")
	flag.Parse()

	time.AfterFunc(*lifetime, func() { log.Fatal("the lifetime is over") })
	c := newCluster(loadLibrary(*stories), *jobs, *nodes, *standing, *retain)
	if *output != "" {
		writeStream(c, *output, *updates)
		return
	}
	r := newReceiver()
	c.onStart = r.expectStart
	if *socket != "" {
		r.listen(*socket)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(err)
	fmt.Printf("http://%s\n", listener.Addr())
	nomad := &api{cluster: c, compress: *compress, oldPaging: *oldPaging,
		plays: make(chan func(http.ResponseWriter))}
	mux := http.NewServeMux()
	nomad.route(mux)
	routeControls(mux, nomad, r)
	check(http.Serve(listener, mux))
}

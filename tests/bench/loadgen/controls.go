package main

import (
	"encoding/json"
	"net/http"
	"time"
)

// routeControls adds the routes by which the benchmark drives the fake.
func routeControls(mux *http.ServeMux, nomad *api, statsd *receiver) {
	c := nomad.cluster

	// Streams ?updates= at ?rate= to the subscriber, and answers when that is done.
	mux.HandleFunc("/bench/play", func(w http.ResponseWriter, r *http.Request) {
		var report playReport
		done := make(chan error)
		run := func(stream http.ResponseWriter) {
			var err error
			report, err = play(c, stream, number(r, "updates", 0), number(r, "rate", 0))
			done <- err
		}
		select {
		case nomad.plays <- run:
		case <-time.After(10 * time.Second):
			http.Error(w, "nobody is subscribed", http.StatusConflict)
			return
		}
		if err := <-done; err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
			return
		}
		json.NewEncoder(w).Encode(report)
	})

	// Collects the ended allocations among the ?oldest=.
	mux.HandleFunc("/bench/collect", func(w http.ResponseWriter, r *http.Request) {
		c.Lock()
		defer c.Unlock()
		c.index++
		c.collectBefore(number(r, "oldest", 0))
		json.NewEncoder(w).Encode(map[string]any{"expected": c.expected})
	})

	// Says how many allocations each job had at the start, and whether those had ended.
	mux.HandleFunc("/bench/jobs", func(w http.ResponseWriter, r *http.Request) {
		jobs := map[string]any{}
		for _, j := range c.jobs {
			ended := j.story.RestStep == len(j.story.Steps)-1
			jobs[j.name] = map[string]any{"allocations": j.count, "ended": ended}
		}
		json.NewEncoder(w).Encode(jobs)
	})

	mux.HandleFunc("/bench/report", func(w http.ResponseWriter, r *http.Request) {
		c.Lock()
		defer c.Unlock()
		json.NewEncoder(w).Encode(map[string]any{
			"expected":      c.expected,
			"placed":        len(c.allocations),
			"statsd":        statsd.report(),
			"subscriptions": nomad.subscriptions.Load(),
			"statsServed":   nomad.statsServed.Load(),
		})
	})
}

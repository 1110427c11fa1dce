package main

import (
	"net/http"
	"sort"
	"strings"
)

// jobs lists them all on one page. It lists none if the library has no template for a job.
func (a *api) jobs(w http.ResponseWriter, r *http.Request) {
	var listed []*job
	for i := 0; i < len(a.cluster.jobs) && a.cluster.library.JobStub != nil; i++ {
		listed = append(listed, &a.cluster.jobs[i])
	}
	sort.Slice(listed, func(i, j int) bool {
		return listed[i].namespace+"."+listed[i].name < listed[j].namespace+"."+listed[j].name
	})
	body := []byte("[")
	for i, each := range listed {
		if i > 0 {
			body = append(body, ',')
		}
		body = a.cluster.library.JobStub.fill(body, &identity{job: each})
	}
	a.sendList(w, r, append(body, ']'), a.index(), "")
}

func (a *api) job(w http.ResponseWriter, r *http.Request) {
	found := a.cluster.jobsByName[strings.TrimPrefix(r.URL.Path, "/v1/job/")]
	if found == nil || a.cluster.library.Job == nil {
		http.NotFound(w, r)
		return
	}
	a.sendList(w, r, a.cluster.library.Job.fill(nil, &identity{job: found}), a.index(), "")
}

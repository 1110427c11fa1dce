package main

import (
	"io"
	"net/http"
	"time"
)

type playReport struct {
	Updates  int            `json:"updates"`
	Seconds  float64        `json:"seconds"`
	WorstLag float64        `json:"worstLag"` // the most that a frame was behind its schedule
	Expected map[string]int `json:"expected"`
}

// play places allocations until it has written that many updates, and then lets those in flight
// end. A rate of 0 is as fast as the reader takes them.
func play(c *cluster, out io.Writer, updates, rate int) (report playReport, err error) {
	var frame []byte
	began := time.Now()
	for {
		if rate > 0 {
			lag := time.Since(began) - time.Duration(report.Updates)*time.Second/time.Duration(rate)
			if lag.Seconds() > report.WorstLag {
				report.WorstLag = lag.Seconds()
			}
			time.Sleep(-lag)
		}
		var count int
		if frame, count = c.nextFrame(frame[:0], report.Updates < updates); count == 0 {
			break
		}
		if _, err = out.Write(frame); err != nil {
			return report, err
		}
		if flusher, ok := out.(http.Flusher); ok {
			flusher.Flush()
		}
		report.Updates += count
	}
	report.Seconds = time.Since(began).Seconds()
	report.Expected = c.expected
	return report, nil
}

// Command bench measures toolpool beside the bare broker and asynq. It needs Linux and redis-server.
//
// This process is the caller. It runs itself again for each broker and worker.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"regexp"
)

// bench is one run of the benchmark.
type bench struct {
	rounds       int
	historyCalls int
	bin          string
	profiles     string
	dir          string
	rows         []row
}

var scenarios = []struct {
	name string
	run  func(*bench)
}{
	{"latency", (*bench).latency},
	{"throughput", (*bench).throughput},
	{"setups", (*bench).setups},
	{"turn", (*bench).turn},
	{"scaling", (*bench).scaling},
	{"cold", (*bench).cold},
	{"worker-memory", (*bench).workerMemory},
	{"large-results", (*bench).largeResults},
	{"size", (*bench).size},
	{"caller-memory", (*bench).callerMemory},
	{"takeover", (*bench).takeover},
	{"history", (*bench).history},
	{"fair-wait", (*bench).fairWait},
	{"fair-crowd", (*bench).fairCrowd},
	{"fair-shares", (*bench).fairShares},
	{"fair-429", (*bench).fairRateLimits},
	{"fair-quick", (*bench).fairQuick},
	{"fair-failover", (*bench).fairFailover},
}

func main() {
	log.SetFlags(0)
	if role := os.Getenv(roleVariable); role != "" {
		play(role, os.Args[1:])
		return
	}
	b := &bench{}
	flag.IntVar(&b.rounds, "rounds", 5, "rounds of each measure")
	flag.IntVar(&b.historyCalls, "history-calls", 100_000, "the size of the history scenario's batch")
	flag.StringVar(&b.bin, "bin", "../bin", "the folder of orchestrator and toolworker")
	flag.StringVar(&b.profiles, "profiles", "", "write each process's CPU, allocation and lock profiles to this folder")
	only := flag.String("only", "", "run the scenarios that match this pattern")
	chart := flag.String("chart", "", "draw the latency and throughput scenarios to this SVG file")
	flag.Parse()

	b.dir = must(os.MkdirTemp("", "toolpool-bench"))
	defer os.RemoveAll(b.dir)
	defer profile(b.profiles, "caller")()
	wanted := must(regexp.Compile(*only))
	for _, scenario := range scenarios {
		if wanted.MatchString(scenario.name) {
			fmt.Printf("\n%s\n\n| Measure | Median | Range | Ratio | Target |\n|---|---|---|---|---|\n", scenario.name)
			scenario.run(b)
		}
	}
	if *chart != "" {
		check(os.WriteFile(*chart, drawChart(b.rows), 0o644))
	}
}

// check ends the benchmark on any error. Its children end with it.
func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

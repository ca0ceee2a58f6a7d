package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
)

// program returns a command for one of the built programs, away from any config or variable of the user's.
func (b *bench) program(name string, args ...string) *exec.Cmd {
	cmd := command(must(filepath.Abs(filepath.Join(b.bin, name))), args...)
	cmd.Dir, cmd.Env = b.dir, []string{}
	return cmd
}

// startToolworker serves the calculator on 256 slots. Its log, a line a call, is discarded.
func (b *bench) startToolworker(url string) process {
	config := filepath.Join(b.dir, "worker.yaml")
	check(os.WriteFile(config, fmt.Appendf(nil, "builtins: {calculator: {concurrency: %d}}\n", inFlight), 0o644))
	cmd := b.program("toolworker", "--nats", url, "--config", config)
	check(cmd.Start())
	await("toolworker", func() bool {
		return bytes.Contains(must(b.program("orchestrator", "tools", "--nats", url, "--json").Output()), []byte("calculator"))
	})
	return process{Cmd: cmd}
}

type callsFile struct {
	path  string
	count int
}

// writeCalls writes calculator calls whose n-th answer is 3n.
func (b *bench) writeCalls(count int) callsFile {
	file := must(os.CreateTemp(b.dir, "calls"))
	out := bufio.NewWriter(file)
	for n := range count {
		must(fmt.Fprintf(out, `{"id":"c%d","name":"calculator","args":{"expression":"%d*3%s"}}`+"\n", n, n, strings.Repeat(" ", 170)))
	}
	check(out.Flush())
	check(file.Close())
	return callsFile{file.Name(), count}
}

// callFile runs a file of calls, verifies the results, and returns the command's peak memory in MiB.
func (b *bench) callFile(url string, file callsFile) (peak float64) {
	cmd := b.program("orchestrator", "call", "--nats", url, "--json", "--file", file.path)
	lines := bufio.NewScanner(must(cmd.StdoutPipe()))
	check(cmd.Start())
	n := 0
	for ; lines.Scan(); n++ {
		if !bytes.Contains(lines.Bytes(), []byte(`"content":"`+strconv.Itoa(3*n)+`"`)) {
			panic(fmt.Sprintf("call %d gave %s", n, lines.Bytes()))
		}
		if n == file.count-2000 { // it cannot exit while so many lines are unread
			peak = process{Cmd: cmd}.memory("VmHWM")
		}
	}
	if check(cmd.Wait()); n != file.count {
		panic("a batch lost results")
	}
	return peak
}

// cold is one call on a new data folder, from the start of the command to its exit.
func (b *bench) cold() {
	m := newMeasure("orchestrator call, on a new data folder", "ms", func() float64 {
		dir := filepath.Join(must(os.MkdirTemp(b.dir, "cold")), "data")
		cmd := b.program("orchestrator", "call", "--data-dir", dir, "--json", "calculator", `{"expression":"15*8"}`)
		cmd.Stderr = io.Discard
		return 1e3 * seconds(func() {
			var result struct{ Content string }
			if check(json.Unmarshal(must(cmd.Output()), &result)); result.Content != "120" {
				panic("15*8 gave " + result.Content)
			}
		})
	})
	b.interleave(m)
	b.report(m, target{atMost: 300})
}

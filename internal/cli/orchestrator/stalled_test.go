package orchestrator_test

import (
	"os"
	"strings"
	"testing"
)

func TestASignalStopsACommandWhoseOutputIsNotRead(t *testing.T) {
	t.Parallel()
	f := newFolder(t, ledgerTools)
	f.write("calls.jsonl", `{"name": "calculator", "args": {"expression": "1`+strings.Repeat(" ", 1<<20)+`"}}`)
	<-f.start("call", "--file", "calls.jsonl").exited // its export is more than a pipe holds
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	p := f.command("orchestrator", "calls", "--json")
	p.cmd.Stdout = writer
	p.start()
	writer.Close()
	if _, err := reader.Read(make([]byte, 1)); err != nil {
		t.Fatal(err)
	}
	p.signal(os.Interrupt).exits(130)
}

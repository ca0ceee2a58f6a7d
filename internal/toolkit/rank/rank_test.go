package rank_test

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/toolpool-dev/toolpool/internal/toolkit/rank"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

func lines(t *testing.T, path string) []string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return slices.DeleteFunc(strings.Split(string(data), "\n"), func(line string) bool { return line == "" || line[0] == '#' })
}

// catalog returns the tools by name, as a pool does.
func catalog(t *testing.T) (specs []protocol.ToolSpec) {
	t.Helper()
	var server string
	for _, line := range lines(t, "testdata/tools.txt") {
		if name, description, isTool := strings.Cut(line, ": "); isTool {
			specs = append(specs, protocol.ToolSpec{Name: server + "_" + name, Description: description})
		} else {
			server = strings.Trim(line, "[]")
		}
	}
	slices.SortFunc(specs, func(a, b protocol.ToolSpec) int { return strings.Compare(a.Name, b.Name) })
	return specs
}

func is(name string) func(protocol.ToolSpec) bool {
	return func(spec protocol.ToolSpec) bool { return spec.Name == name }
}

func TestTheRightToolIsAmongTheFirstFive(t *testing.T) {
	specs, queries := catalog(t), lines(t, "testdata/queries.txt")
	var asked, first, inFive [2]int // of the open queries, and of those held out
	for i, line := range queries {
		want, query, _ := strings.Cut(line, ": ")
		if !slices.ContainsFunc(specs, is(want)) {
			t.Fatalf("no tool is named %s", want)
		}
		asked[i%2]++
		switch place := slices.IndexFunc(rank.Tools(query, specs), is(want)) + 1; {
		case place == 1:
			first[i%2]++
			inFive[i%2]++
		case place > 1 && place <= 5:
			inFive[i%2]++
		default:
			t.Logf("missed %q: %s has place %d (0 is none)", query, want, place)
		}
	}
	t.Logf("%d tools; open and held out: %v queries, %v first, %v among the first five", len(specs), asked, first, inFive)
	if len(specs) < 300 || (inFive[0]+inFive[1])*10 < len(queries)*9 {
		t.Error("want 9 of 10 of all queries among the first five, of 300 tools or more")
	}
}

func TestHowWordsMatch(t *testing.T) {
	specs := []protocol.ToolSpec{
		{Name: "getHTTPStatus"}, {Name: "list-queries"}, {Name: "run_job"}, {Name: "job_run", Description: "Run a job, and run it again."},
		{Name: "clone", Description: "Copy a repository from GitHub."}, {Name: "tenki", Description: "天気予報を取得する"}, {Name: "meteo", Description: "Prévisions"},
	}
	for query, want := range map[string]string{
		"http": "getHTTPStatus", "statuses": "getHTTPStatus", "QUERY": "list-queries", "running": "job_run", "use `run_job`": "run_job",
		"repos": "clone", "copied": "clone", "github": "clone", "明日の天気": "tenki", "PRÉVISION": "meteo", "zebra": "", "from the": "", "?! ": "",
	} {
		var got string
		if ranked := rank.Tools(query, specs); len(ranked) > 0 {
			got = ranked[0].Name
		}
		if got != want {
			t.Errorf("%q finds %q first, want %q", query, got, want)
		}
	}
}

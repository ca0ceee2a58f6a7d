package examples_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func readText(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// The README's Go is compiled and run, because it is these programs.
func TestTheREADMEShowsThePrograms(t *testing.T) {
	for _, program := range []string{"worker", "agent"} {
		_, code, _ := strings.Cut(readText(t, program+"/main.go"), "\n)\n\n")
		if code == "" || !strings.Contains(readText(t, "../README.md"), "```go\n"+code+"```") {
			t.Errorf("the README lacks examples/%s as it is now", program)
		}
	}
}

func TestLinksInTheManualLeadSomewhere(t *testing.T) {
	pages, _ := filepath.Glob("../docs/*.md")
	link, notInAnchor := regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`), regexp.MustCompile(`[^\w\n# -]`)
	code := regexp.MustCompile("(?s)```.*?```|`[^`\n]*`")
	for _, page := range append(pages, "../README.md") {
		for _, match := range link.FindAllStringSubmatch(code.ReplaceAllString(readText(t, page), ""), -1) {
			target := page
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(page), match[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if match[2] != "" {
				anchors := strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(readText(t, target)), ""), " ", "-")
				if !strings.Contains(anchors, "#-"+match[2]+"\n") {
					t.Errorf("%s: %s has no heading %s", page, target, match[2])
				}
			}
		}
	}
}

//go:build unix

// Package released_test proves that the first release's programs and today's can share a pool, and
// that upgrading the pool shuts the released ones out and loses nothing. Both run as real processes.
//
// Building the release is slow and needs the git history, so the tests run only under
// `make test-released`. TOOLPOOL_TEST_RELEASED_BIN may name a folder that already holds its
// orchestrator and toolworker.
package released_test

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

const (
	releasedCommit = "3924173"
	repository     = "../../.."
)

var enabled = flag.Bool("released", false, "build the released programs, and run the tests that need them")

// The folders that hold each version's programs. TestMain sets them.
var oldBin, newBin string

func TestMain(m *testing.M) {
	flag.Parse()
	if *enabled {
		dir, err := os.MkdirTemp("", "toolpool-released")
		if err == nil {
			defer os.RemoveAll(dir)
			err = buildBoth(dir)
		}
		if err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.RemoveAll(dir)
			os.Exit(1)
		}
	}
	m.Run()
}

func buildBoth(dir string) (err error) {
	oldBin, newBin = filepath.Join(dir, "old"), filepath.Join(dir, "new")
	if built := os.Getenv("TOOLPOOL_TEST_RELEASED_BIN"); built != "" {
		oldBin, err = filepath.Abs(built)
	} else {
		err = buildRelease(dir)
	}
	if err != nil {
		return err
	}
	return build(repository, newBin)
}

func buildRelease(dir string) error {
	archive := filepath.Join(dir, "source.tar")
	if err := execute(repository, "git", "archive", "--prefix=source/", "-o", archive, releasedCommit); err != nil {
		return fmt.Errorf("%w\na shallow clone lacks the release: run git fetch --unshallow", err)
	}
	if err := execute(dir, "tar", "-xf", archive); err != nil {
		return err
	}
	return build(filepath.Join(dir, "source"), oldBin)
}

func build(source, bin string) error {
	return execute(source, "go", "build", "-buildvcs=false", "-o", bin+"/", "./cmd/orchestrator", "./cmd/toolworker")
}

func execute(dir, program string, args ...string) error {
	cmd := exec.Command(program, args...)
	cmd.Dir = dir
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", cmd, err, output)
	}
	return nil
}

// Command orchestrator runs agents and tool calls on a pool of workers, and looks after the pool.
package main

import (
	"os"

	"github.com/toolpool-dev/toolpool/internal/cli/orchestrator"
)

func main() { os.Exit(orchestrator.Main()) }

// Command toolworker serves the tools of a config file to a pool.
package main

import (
	"os"

	"github.com/toolpool-dev/toolpool/internal/cli/toolworker"
)

func main() { os.Exit(toolworker.Main()) }

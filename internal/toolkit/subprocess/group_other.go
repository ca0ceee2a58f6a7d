//go:build !unix

package subprocess

import (
	"os"
	"syscall"
)

// Without process groups, only the program itself can be killed.

func ownGroup() *syscall.SysProcAttr { return nil }

func killGroup(leader *os.Process) error { return leader.Kill() }

func guard(int) (sweep func()) { return func() {} }

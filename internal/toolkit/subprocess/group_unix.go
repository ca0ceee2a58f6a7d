//go:build unix && !linux

package subprocess

import "syscall"

func ownGroup() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

// mark has no means here, so a child that leaves its process group is not found.
func mark(int) string { return "" }

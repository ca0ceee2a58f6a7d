//go:build !unix

package mcptool

import "os"

// hasUnread cannot tell here, so a server that is slow to start is taken for one that hangs.
func hasUnread(*os.File) bool { return false }

// Package scopedname gives each scope its own names for batches, runs and threads. The long form of a name is
//
//	its start, for people to know it by + "-" + a hash of it with the scope + a check of all that with the scope
//
// The check tells a scope's long forms from any other text, with no lookup. So they can be sent back as they
// are, while another scope's long form is just one more text to hash, and leads to nothing of that scope's.
package scopedname

import (
	"crypto/sha256"
	"encoding/base32"
	"fmt"
	"strings"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

const (
	startLength = 24
	hashLength  = 16 // 80 bits
)

func hashWithScope(use, scope, text string) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s:%d:%s%s", use, len(scope), scope, text))
	return strings.ToLower(base32.StdEncoding.EncodeToString(sum[:])[:hashLength])
}

// Long returns the long form of a name. The name stays as it is if it has that form, is no valid name, or has no scope.
func Long(scope, name string) string {
	checked := max(len(name)-hashLength, 0)
	if scope == "" || protocol.CheckName("id", name) != nil || name[checked:] == hashWithScope("check", scope, name[:checked]) {
		return name
	}
	// The Python client takes what follows an underscore in a stored id for a number of its own.
	long := strings.ReplaceAll(name[:min(len(name), startLength)], "_", "-") + "-" + hashWithScope("id", scope, name)
	return long + hashWithScope("check", scope, long)
}

// Same reports whether a and b are one name in a scope, whichever form each has.
func Same(scope, a, b string) bool { return a == b || Long(scope, a) == Long(scope, b) }

// Canonical returns one text for both forms of a name: the bare name if the long form holds all of it, and else the long form.
func Canonical(scope, name string) string {
	long := Long(scope, name)
	if start := long[:max(len(long)-len("-")-2*hashLength, 0)]; Long(scope, start) == long {
		return start
	}
	return long
}

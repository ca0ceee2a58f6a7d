package cli

// ballast spaces out collections. These programs hold a few MiB, so a busy one would otherwise
// collect many times a second. It is never written, and so takes no memory of its own.
var ballast []byte //nolint:unused // it only has to stay reachable

func spaceOutCollections() { ballast = make([]byte, 16<<20) }

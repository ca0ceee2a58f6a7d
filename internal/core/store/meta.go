package store

// HasMeta reports whether the meta of a call or run has every entry of wanted. An entry that is
// missing does not count as an empty one.
func HasMeta(meta, wanted map[string]string) bool {
	for name, want := range wanted {
		if got, has := meta[name]; !has || got != want {
			return false
		}
	}
	return true
}

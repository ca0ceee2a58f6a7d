package protocol

// Erased counts what an erase removed, by kind.
type Erased struct {
	// Tokens counts those that were revoked, and Sessions those that were ended.
	Tokens   int `json:"tokens"`
	Sessions int `json:"sessions"`
	// Calls includes replays. Cancelled counts those of them that were unfinished.
	Calls     int `json:"calls"`
	Cancelled int `json:"cancelled"`
	Events    int `json:"events"`
	// Notes are late answers, resolutions, and the cancels of runs and batches.
	Notes int `json:"notes"`
	// Chunks are the pieces of large bodies.
	Chunks   int `json:"chunks"`
	Receipts int `json:"receipts"`
	// Runs are agents' runs, and Steps the entries of their logs.
	Runs         int `json:"runs"`
	Steps        int `json:"steps"`
	ThreadLinks  int `json:"thread_links"`
	CacheEntries int `json:"cache_entries"`
}

package gateway

import (
	"net/http"
	"slices"

	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// maxPageBytes ends a page of large calls early.
const maxPageBytes = 16 << 20

// callPage is the newest calls that match. Before, as a query parameter, gives the older ones.
type callPage struct {
	Calls  []pool.Record `json:"calls"`
	Before protocol.Key  `json:"before,omitempty"`
}

func (g *Gateway) listCalls(r *http.Request) (any, error) {
	filter, limit, order, now := pool.Filter{NewestFirst: true}, defaultPage, "oldest", g.store.Now()
	err := readQuery(r, params{
		"run": text(&filter.Run), "tool": text(&filter.Tool), "status": text(&filter.Status), "state": text(&filter.State),
		"kind": text(&filter.Kind), "since": instant(&filter.Since, now), "until": instant(&filter.Until, now),
		"before": text(&filter.Before), "limit": pageSize(&limit), "order": oneOf(&order, "oldest", "newest"),
		"key": func(key string) error {
			filter.Keys = append(filter.Keys, protocol.Key(key))
			return nil
		},
	})
	if err != nil {
		return nil, err
	}
	filter.Limit = limit + 1
	page, size := callPage{Calls: []pool.Record{}}, 0
	for record, err := range g.pool.History(r.Context(), filter) {
		if err != nil {
			return nil, err
		}
		if len(page.Calls) == limit || size > maxPageBytes {
			page.Before = page.Calls[len(page.Calls)-1].Key
			break
		}
		page.Calls, size = append(page.Calls, record), size+sizeOf(record)
	}
	if order == "oldest" {
		slices.Reverse(page.Calls)
	}
	return page, nil
}

func sizeOf(record pool.Record) int {
	size := len(record.Args) + len(record.Content) + len(record.Value) + len(record.Artifact)
	for _, part := range record.Parts {
		size += len(part.Data)
	}
	return size
}

func (g *Gateway) readCall(r *http.Request) (any, error) { return g.pool.Life(r.Context(), keyOf(r)) }

// keyOf leaves it to the pool to check the key.
func keyOf(r *http.Request) protocol.Key { return protocol.Key(r.PathValue("key")) }

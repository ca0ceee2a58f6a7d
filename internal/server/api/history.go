package api

import (
	"net/http"
	"slices"
	"time"

	"github.com/toolpool-dev/toolpool/internal/core/history"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// maxPageBytes ends a page of large calls early.
const maxPageBytes = 16 << 20

// callPage is the newest calls that match. Before, as a query parameter, gives the older ones.
// A page that keeps the oldest has Since instead, which gives the newer ones.
type callPage struct {
	Calls  []pool.Record `json:"calls"`
	Before protocol.Key  `json:"before,omitempty"`
	Since  time.Time     `json:"since,omitzero"`
}

func (s *server) listCalls(r *http.Request) (any, error) {
	filter, limit, order, keep, now := pool.Filter{}, defaultPage, "oldest", "newest", s.pool.Now()
	err := readFilters(r, params{
		"run": text(&filter.Run), "tool": text(&filter.Tool), "status": text(&filter.Status), "state": text(&filter.State),
		"kind": text(&filter.Kind), "since": instant(&filter.Since, now), "until": instant(&filter.Until, now),
		"before": text(&filter.Before), "limit": pageSize(&limit), "order": oneOf(&order, "oldest", "newest"),
		"keep": oneOf(&keep, "oldest", "newest"), "unresolved": boolean(&filter.Unresolved),
		"scope": text(&filter.Scope), "meta": pair(&filter.Meta), "thread": text(&filter.Thread),
		"key": func(key string) error {
			filter.Keys = append(filter.Keys, protocol.Key(key))
			return nil
		},
	})
	if err != nil {
		return nil, err
	}
	if keep == "newest" {
		filter.NewestFirst, filter.Limit = true, limit+1
	}
	page, size := callPage{Calls: []pool.Record{}}, 0
	for record, err := range s.pool.History(r.Context(), filter) {
		if err != nil {
			return nil, err
		}
		if len(page.Calls) == limit || size > maxPageBytes {
			if filter.NewestFirst {
				page.Before = page.Calls[len(page.Calls)-1].Key
			} else {
				page.Since = record.Submitted
			}
			break
		}
		page.Calls, size = append(page.Calls, record), size+history.Size(record.Args, record.Result)
	}
	if order != keep {
		slices.Reverse(page.Calls)
	}
	return page, nil
}

func (s *server) readCall(r *http.Request) (any, error) { return s.pool.Life(r.Context(), keyOf(r)) }

// keyOf leaves it to the pool to check the key.
func keyOf(r *http.Request) protocol.Key { return protocol.Key(r.PathValue("key")) }

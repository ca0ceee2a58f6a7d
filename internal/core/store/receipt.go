package store

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// The results of a call that must not be made again, and whose own result cannot be given.
var (
	// ErrGone is for one that is known to have ended.
	ErrGone = protocol.Errorf(protocol.KindOutcomeUnknown, "it has already run, or was ended before it could, and the pool no longer has its result")
	// ErrMaybeGone is for one of which nobody can tell whether it was made.
	ErrMaybeGone = protocol.Errorf(protocol.KindOutcomeUnknown, "the pool no longer has its history")
)

const (
	// pageCalls is how many of a batch's indexes share a receipt, which bounds its size.
	pageCalls = 4096
	// storedOverhead is what the broker adds to the subject and body of a conditional write.
	storedOverhead = 30 + 4 + len("NATS/1.0\r\nNats-Expected-Last-Subject-Sequence: 0\r\n\r\n")
)

// Page names one receipt of a batch or run. Most have only the first.
type Page struct {
	Run    string
	Number int
}

// PageOf returns the page that would cover a key.
func PageOf(key protocol.Key) Page {
	_, index := key.Position()
	return Page{key.Run(), index / pageCalls}
}

// LookLasts is how long a look for a receipt holds. It does not grow past the default lease, so that
// raising the lease cannot make a look outlast a trim that was planned before.
func (s Receipts) LookLasts() time.Duration { return min(s.Settings().Lease, 10*time.Second) }

// Receipt stands for the calls of a batch that are trimmed before their retention is over, or for a
// run that has expired before it. It is stored a lease before they go, so it also covers some that are still there.
type Receipt struct {
	header
	// Indexes are the calls' places in the batch, as the first and last of each range, in order.
	Indexes [][2]int `json:"indexes,omitempty"`
	// Finished is when the last of them got its result.
	Finished time.Time `json:"finished"`
	// Cancelled, on the first page, stands for the batch's Cancellation.
	Cancelled bool `json:"cancelled,omitempty"`
	// ScopeHash is set if all of its calls are known to have one scope, so that erasing the scope finds it.
	ScopeHash string `json:"scope_hash,omitempty"`
}

// Covers reports whether a key of the receipt's page is among its calls. A nil Receipt covers none.
func (r *Receipt) Covers(key protocol.Key) bool {
	turn, index := key.Position()
	return r != nil && turn == 0 && slices.ContainsFunc(r.Indexes, func(span [2]int) bool { return span[0] <= index && index <= span[1] })
}

// Add takes in a call that finished at the given time.
func (r *Receipt) Add(key protocol.Key, finished time.Time, scope string) {
	if turn, index := key.Position(); turn == 0 {
		r.join(&Receipt{Indexes: [][2]int{{index, index}}, Finished: finished, ScopeHash: ScopeHash(scope)})
	}
}

func (r *Receipt) join(other *Receipt) {
	if other.Finished.After(r.Finished) {
		r.Finished = other.Finished
	}
	switch {
	case len(r.Indexes) == 0 && r.ScopeHash == "":
		r.ScopeHash = other.ScopeHash
	case len(other.Indexes) > 0 && other.ScopeHash != r.ScopeHash:
		r.ScopeHash = ""
	}
	r.Cancelled = r.Cancelled || other.Cancelled
	all := append(r.Indexes, other.Indexes...)
	slices.SortFunc(all, func(a, b [2]int) int { return a[0] - b[0] })
	r.Indexes = all[:0]
	for _, span := range all {
		if n := len(r.Indexes); n == 0 || span[0] > r.Indexes[n-1][1]+1 {
			r.Indexes = append(r.Indexes, span)
		} else {
			r.Indexes[n-1][1] = max(r.Indexes[n-1][1], span[1])
		}
	}
}

// The subject lies among the run's blobs, so that it is deleted with them, and a worker's login may read it.
func (s *link) receiptSubject(page Page) string {
	return s.prefix + "blob." + page.Run + ".receipt." + strconv.Itoa(page.Number)
}

// Get returns a receipt, or nil if there is none within the retention.
func (s Receipts) Get(ctx context.Context, page Page) (*Receipt, error) {
	r, _, err := s.latest(ctx, page)
	return r, err
}

func (s Receipts) latest(ctx context.Context, page Page) (*Receipt, uint64, error) {
	msg, err := s.get(ctx, blobs, query{Last: s.receiptSubject(page)})
	r := &Receipt{}
	if err == nil {
		err = decode(msg.Data, r)
	}
	if err != nil || s.Now().Sub(r.Finished) >= s.Settings().Retention {
		return nil, msg.Seq, unless(err, ErrNotFound)
	}
	return r, msg.Seq, nil
}

// Save joins r to the stored receipt, and returns the bytes that this took.
func (s Receipts) Save(ctx context.Context, page Page, r *Receipt) (int64, error) {
	subject := s.receiptSubject(page)
	for last := uint64(0); ; { // most batches go in one trim
		data, err := encode(r)
		if err == nil {
			_, err = s.swap(ctx, blobs, last, subject, data)
		}
		if !errors.Is(err, ErrLost) {
			return int64(storedOverhead + len(subject) + len(data)), err
		}
		var earlier *Receipt
		if earlier, last, err = s.latest(ctx, page); err != nil {
			return 0, err
		}
		if earlier != nil {
			r.join(earlier)
		}
	}
}

// Expire removes the receipts that were stored before a time.
func (s Receipts) Expire(ctx context.Context, before time.Time) error {
	extent, err := s.state(ctx, blobs, "")
	if err != nil {
		return err
	}
	kept, err := s.firstSince(ctx, blobs, before, 0, extent.Last+1)
	if err != nil {
		return err
	}
	return s.purge(ctx, blobs, s.prefix+"blob.*.receipt.*", kept-1)
}

// Bar returns the result that c must get in place of a first try, or nil if it may run. That takes a
// read only if c was stored long after its caller looked, when an earlier submission may have been trimmed between the two.
func (s Receipts) Bar(ctx context.Context, c *Call) (*protocol.Error, error) {
	switch late, lease := c.Submitted.Sub(c.Looked), s.LookLasts(); {
	case c.Looked.IsZero():
	case c.Chosen && late >= lease/2: // half, to allow for clocks that differ
		if receipt, err := s.Get(ctx, PageOf(c.Key)); err != nil || receipt.Covers(c.Key) {
			return ErrGone, err
		}
	case late >= lease: // it has no receipt, and can repeat only its own first sending
		if catalog, err := s.store.Config.Read(ctx); err != nil || s.store.Retention.MayHaveTrimmed(catalog, c.Looked) {
			return ErrMaybeGone, err
		}
	}
	return nil, nil
}

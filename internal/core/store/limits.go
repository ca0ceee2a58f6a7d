package store

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sort"
	"strconv"

	"github.com/dustin/go-humanize"
)

// The broker's settings, as errors name them.
const (
	maxStorage     = "max_storage (max_file in a server's config)"
	maxStreamBytes = "max_stream_bytes (disk_max_stream_bytes in a server's config)"
	maxFileStore   = "max_file_store"
)

// noLimit leaves room to add to it.
const noLimit = math.MaxInt64 / 4

// tier is what an account may store, in streams of one number of replicas or of any.
type tier struct {
	Reserved int64 `json:"reserved_storage"`
	Limits   struct {
		Storage      int64 `json:"max_storage"`
		StreamBytes  int64 `json:"storage_max_stream_bytes"`
		SizeRequired bool  `json:"max_bytes_required"`
	} `json:"limits"`
}

type account struct {
	status
	tier
	Tiers map[string]tier `json:"tiers"`
}

func (s *link) account(ctx context.Context) (a account, err error) {
	err = s.api(ctx, "INFO", nil, &a)
	return a, err
}

// limitsFor returns the limits on streams with a number of replicas, and how many times each byte counts against them.
func (a *account) limitsFor(replicas int) (_ tier, copies int64, _ error) {
	if len(a.Tiers) == 0 {
		return a.tier, int64(replicas), nil
	}
	if found := a.Tiers["R"+strconv.Itoa(replicas)]; found.Limits.Storage != 0 {
		return found, 1, nil
	}
	return tier{}, 0, fmt.Errorf("the broker's account has no storage in tier R%d: choose a number of replicas that it has a tier for", replicas)
}

// fewestReplicas is 1 unless the account's tiers begin higher.
func (a *account) fewestReplicas() int {
	for replicas := 1; replicas <= 5; replicas++ {
		if _, _, err := a.limitsFor(replicas); err == nil {
			return replicas
		}
	}
	return 1
}

// allowance is how much the broker lets the pool store, and the setting that says so.
type allowance struct {
	bytes   int64
	setting string
}

// allowance looks no further than wanted for the server's own limit. held is what the pool's streams have reserved.
func (s *link) allowance(ctx context.Context, limits tier, copies, held, wanted int64) allowance {
	if limits.Limits.Storage >= 0 { // a lone server promises its accounts no more than it has
		// Reserved counts one copy of each stream. Others are taken to have as many as the pool's.
		return allowance{max(limits.Limits.Storage/copies-limits.Reserved+held, 0), maxStorage}
	}
	if wanted <= held || s.canReserve(ctx, wanted-held) {
		return allowance{noLimit, maxFileStore}
	}
	kib := sort.Search(int((wanted-held)>>10), func(kib int) bool { return !s.canReserve(ctx, int64(kib+1)<<10) })
	return allowance{int64(kib)<<10 + held, maxFileStore}
}

// canReserve reports false if a stream of this size is known to exceed max_file_store, which no client can read.
// It asks for a stream that is invalid, and so never made. A lone server checks the size first; a cluster does not.
func (s *link) canReserve(ctx context.Context, bytes int64) bool {
	name := s.name("PROBE")
	invalid := map[string]any{"name": name, "storage": "file", "max_bytes": bytes, "duplicate_window": -1}
	return !refused(s.api(ctx, "STREAM.CREATE."+name, invalid, &status{}), codeNoStorage)
}

// CheckBudget returns an error if the broker is known to run out of space before the pool reaches its size budget.
func (s Config) CheckBudget(ctx context.Context) error {
	settings := s.Settings()
	account, err := s.account(ctx)
	limits, copies, noTier := account.limitsFor(settings.Replicas)
	if errors.Join(err, noTier) != nil || limits.Limits.SizeRequired { // then its room is reserved
		return nil //nolint:nilerr // nothing is known
	}
	if room := s.allowance(ctx, limits, copies, 0, settings.MaxBytes); room.bytes < settings.MaxBytes {
		return fmt.Errorf("the pool's size budget is %s, but the broker's %s leaves it only %s: the broker will be full first",
			size(settings.MaxBytes), room.setting, size(room.bytes))
	}
	return nil
}

func size(bytes int64) string { return humanize.IBytes(uint64(max(bytes, 0))) }

// nameLimit adds the setting behind the refusal of a stream.
func nameLimit(err error) error {
	switch {
	case errorSays(err, "error creating store for stream"):
		return fmt.Errorf("%w; its log says why, such as that it was started without the encryption key of its files", err)
	case refused(err, codeNoMoreStreams):
		return fmt.Errorf("%w; a pool needs %d, so raise the account's max_streams", err, len(probeSubjects()))
	case refused(err, codeNoStorage), refused(err, codeNoPeers) && errorSays(err, "insufficient storage"):
		return fmt.Errorf("%w; see its %s, and the account's %s", err, maxFileStore, maxStorage)
	}
	return err
}

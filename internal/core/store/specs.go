package store

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

type toolRecord struct {
	header
	// Spec is nil once the tool has been removed.
	Spec *protocol.ToolSpec `json:"spec,omitempty"`
	// Hash is the one that the spec's worker declares. The first release does not say.
	Hash     string   `json:"hash,omitempty"`
	Siblings []string `json:"siblings,omitempty"`
	demand

	seq uint64
}

// maxSiblings keeps the records of a worker with many tools small.
const maxSiblings = 16

// Registration is what is stored of a tool.
type Registration struct {
	Spec protocol.ToolSpec
	Hash string
	// Siblings names other tools of the worker whose spec it is.
	Siblings []string
	// Demanded says that a worker is behind the spec's need for approval.
	Demanded bool
}

// Registration returns what is stored of a tool.
func (c *Catalog) Registration(tool string) Registration {
	record := c.records[tool]
	return Registration{Spec: c.Tools[tool], Hash: record.Hash, Siblings: record.Siblings, Demanded: record.Demanded}
}

// Declared tells one spec of a tool from another.
type Declared struct {
	// Hash covers all of the spec but its approval and its concurrency.
	Hash     string `json:"hash"`
	Approval bool   `json:"approval,omitempty"`
}

// Declare returns what a worker's heartbeat says of a spec.
func Declare(spec protocol.ToolSpec) Declared {
	approval := spec.Approval
	spec.Approval, spec.Concurrency = false, 0 // machines may differ in their slots, and still agree
	data, _ := json.Marshal(spec)              // a tool's schemas have been compiled
	return Declared{Hash: fmt.Sprintf("%.6x", sha256.Sum256(data)), Approval: approval}
}

// Declared returns the hash and the approval of a tool's stored spec.
func (c *Catalog) Declared(tool string) Declared {
	return Declared{Hash: c.records[tool].Hash, Approval: c.Tools[tool].Approval}
}

// Declarations is what the live workers say of one tool.
type Declarations struct {
	// Specs has each different declaration once.
	Specs []Declared
	// Newest is the id of the last to start among the workers that declare the tool.
	Newest string
	// Silent says that a worker of the first release has the tool, and declares nothing, or that one may be missing from the list.
	Silent bool
}

// Declarations gathers what the workers say of a tool, whether or not they can run it now.
func (r *Roster) Declarations(tool string) (d Declarations) {
	d.Silent = r.inDoubt
	for id, worker := range r.Workers {
		declared, declares := r.Specs[id][tool]
		if !declares {
			_, serves := worker.Tools[tool]
			d.Silent = d.Silent || serves || worker.Unavailable[tool] != ""
			continue
		}
		if !slices.Contains(d.Specs, declared) {
			d.Specs = append(d.Specs, declared)
		}
		if worker.Started.After(r.Workers[d.Newest].Started) {
			d.Newest = id
		}
	}
	return d
}

// Has reports whether some worker declares a spec with this hash.
func (d Declarations) Has(hash string) bool {
	return slices.ContainsFunc(d.Specs, func(declared Declared) bool { return declared.Hash == hash })
}

// Approval reports whether some worker demands approval. A silent one may be why the stored spec does.
func (d Declarations) Approval(stored bool) bool {
	return d.Silent && stored || slices.ContainsFunc(d.Specs, func(declared Declared) bool { return declared.Approval })
}

// Dropped reports whether no live worker declares a tool, though one has at least half of its siblings.
// The workers that had it are then still there, and a deploy took it from them.
func (r *Roster) Dropped(tool string, catalog *Catalog) bool {
	if live := r.Declarations(tool); len(live.Specs) > 0 || live.Silent {
		return false
	}
	siblings := catalog.records[tool].Siblings
	for _, specs := range r.Specs {
		kept := 0
		for _, sibling := range siblings {
			if _, declares := specs[sibling]; declares {
				kept++
			}
		}
		if kept > 0 && 2*kept >= len(siblings) {
			return true
		}
	}
	return false
}

// Register stores a spec, unless its tool's has changed since the catalog was read: that is ErrLost.
// The queue comes first, so that a known tool has one.
func (s Config) Register(ctx context.Context, read *Catalog, r Registration) error {
	spec := r.Spec
	if err := s.store.Queues.Ensure(ctx, spec); err != nil {
		return err
	}
	record := toolRecord{Spec: &spec, Hash: r.Hash, Siblings: r.Siblings[:min(len(r.Siblings), maxSiblings)], demand: read.nextDemand(r)}
	data, err := encodeValue("tool."+spec.Name, &record, s.chunkBytes())
	if err == nil {
		_, err = s.swap(ctx, config, read.records[spec.Name].seq, s.prefix+"tool."+spec.Name, data)
	}
	return err
}

// Unregister forgets a tool. Its history stays.
func (s Config) Unregister(ctx context.Context, tool string) error {
	if err := s.putValue(ctx, "tool."+tool, &toolRecord{}); err != nil {
		return err
	}
	err := s.api(ctx, "CONSUMER.DELETE."+s.queueName(tool), nil, &status{})
	if err != nil && !errors.Is(err, ErrNotFound) {
		return err
	}
	_, err = s.Read(ctx)
	return err
}

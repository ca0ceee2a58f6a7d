package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/toolpool-dev/toolpool/internal/core/jsdomain"
	"github.com/toolpool-dev/toolpool/internal/core/natsversion"
)

// errUnfit means that a call could run twice on this broker: a stream outside the pool takes the pool's
// subjects, or the server is too old. A server refuses such a stream only within its own JetStream,
// while subjects cross the links of leaf nodes.
var errUnfit = errors.New("the broker is unfit")

const (
	// How long to listen for a second stream's answer. Opening waits long only where domains are in use.
	shortListen, domainListen, longListen = 10 * time.Millisecond, 250 * time.Millisecond, time.Second
	// A cluster that is making a stream or changing its leader can look unfit for a moment.
	confirmations, confirmPause = 2, 50 * time.Millisecond
	// How often to check when nothing prompts it.
	checkWhileFit, checkWhileUnfit = time.Minute, time.Second
)

// probeSubjects has a subject of each stream. A worker's login may publish to that of WORKERS.
func probeSubjects() map[stream]string {
	return map[stream]string{
		calls: "call.probe", events: "note.probe", blobs: "blob.probe", runs: "thread.probe", config: "tool.probe", workers: "worker.probe",
	}
}

// check returns errUnfit if the server is too old, or if it finds another stream several times in a row.
// It returns nil if the broker is fit, and any other error if it cannot tell, as during an election.
func (s *link) check(ctx context.Context, of stream, listen time.Duration) error {
	err := s.checkOnce(ctx, of, listen)
	for n := 0; n < confirmations && errors.Is(err, errUnfit) && !errors.Is(err, natsversion.ErrTooOld); n++ {
		time.Sleep(confirmPause)
		err = s.checkOnce(ctx, of, max(listen, domainListen))
	}
	return err
}

func (s *link) checkOnce(ctx context.Context, of stream, listen time.Duration) error {
	// The probe goes first, so that a stream which is made meanwhile is known to be the pool's own.
	takers := s.countTakers(ctx, s.prefix+probeSubjects()[of], listen)
	if takers > 1 {
		return fmt.Errorf("%w: two streams take the subjects %s>, one on each side of a leaf node's link, so calls would run twice: "+
			"delete the streams %s on one side, and give the programs there the other side's JetStream domain "+
			"in NATS_DOMAIN", errUnfit, s.prefix, s.name("*"))
	}
	version, err := s.serverVersion(ctx, of)
	switch missing := refused(err, codeNoStream); {
	case missing && takers > 0:
		return fmt.Errorf("%w: a stream in another JetStream, across a leaf node's link, already takes the subjects %s>: "+
			"to join that pool, set NATS_DOMAIN to the `domain` in its server's `jetstream` block, "+
			"which must have one; for a separate pool, use another name", errUnfit, s.prefix)
	case missing:
		return nil
	case err != nil:
		return err
	}
	if err := natsversion.Check(version); err != nil {
		return fmt.Errorf("%w: where the pool is stored, %w", errUnfit, err)
	}
	return nil
}

// checkAtOpen refuses only a broker that is known to be unfit. What it misses, watchFitness finds at the first write.
func (s *link) checkAtOpen(ctx context.Context) error {
	listen := shortListen
	if jsdomain.Of(s.conn) != "" || s.conn.ConnectedDomain() != "" {
		listen = domainListen
	}
	return onlyUnfit(s.check(ctx, workers, listen))
}

// checkBeforeCreating refuses to make a pool on subjects that another stream takes.
func (s *link) checkBeforeCreating(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	for of, subject := range probeSubjects() {
		group.Go(func() error {
			if s.countTakers(ctx, s.prefix+subject, 0) == 0 {
				return nil
			}
			return onlyUnfit(s.check(ctx, of, 0))
		})
	}
	return group.Wait()
}

func onlyUnfit(err error) error {
	if errors.Is(err, errUnfit) {
		return err
	}
	return nil
}

// watchFitness checks again after a reconnect, and whenever a request gets a spare answer, until ctx ends.
// Two pools come about when one is made while a link is down, and then both answer every write.
func (s *link) watchFitness(ctx context.Context, reconnected <-chan struct{}) {
	for pause := checkWhileFit; ; {
		listen := longListen
		select {
		case <-reconnected:
			if s.fitness() == nil { // the version is what is urgent: a second stream shows itself at the next write
				listen = 0
			}
		case <-s.replies.spare:
		case <-time.After(pause):
		case <-ctx.Done():
			return
		}
		reconnected, pause = s.Reconnected(), checkWhileUnfit
		switch err := s.check(ctx, workers, listen); {
		case err == nil:
			s.unfit.Store(nil)
			pause = checkWhileFit
		case errors.Is(err, errUnfit):
			s.unfit.Store(&err)
		}
	}
}

// fitness returns why the broker is unfit, if it was when last checked. Only new calls and tries are
// withheld from it: a try that is under way still stores its result.
func (s *link) fitness() error {
	if err := s.unfit.Load(); err != nil {
		return *err
	}
	return nil
}

package mcptool

import (
	"slices"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// pending holds the unanswered requests on a stdio connection, so that each reply finds its own.
type pending struct {
	mu       sync.Mutex
	requests map[jsonrpc.ID]*request
	// written counts messages. lastUntracked and lastAnswered are the numbers of two of them.
	written, lastUntracked, lastAnswered int
	// strays are the replies that had no id, and whose requests are not known yet.
	strays [][]byte
}

type request struct {
	*exchange
	place int
	// suspect says that it was open when a stray came.
	suspect bool
}

func (p *pending) add(id jsonrpc.ID, x *exchange) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.written++
	p.requests[id] = &request{exchange: x, place: p.written}
}

// addUntracked records that a message without an exchange, such as a notification, was written.
func (p *pending) addUntracked() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.written++
	p.lastUntracked = p.written
}

// answer closes a request whose reply has come, and returns its exchange, or nil if it is not open.
func (p *pending) answer(id jsonrpc.ID) *exchange {
	p.mu.Lock()
	defer p.mu.Unlock()
	r := p.requests[id]
	if r == nil {
		return nil
	}
	delete(p.requests, id)
	p.lastAnswered = max(p.lastAnswered, r.place)
	p.matchStrays()
	return r.exchange
}

// abandon closes a request that nobody waits for any more.
func (p *pending) abandon(id jsonrpc.ID) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if r := p.requests[id]; r != nil && r.suspect && len(p.strays) > 0 {
		p.strays = p.strays[1:] // it may have been this one's
	}
	delete(p.requests, id)
}

// addStray takes a reply without an id. Some servers answer notifications that way, so it counts only
// once the server has answered a request that was written after the last of those.
func (p *pending) addStray(reply []byte) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.lastUntracked > p.lastAnswered || len(p.requests) == 0 {
		return
	}
	for _, r := range p.requests {
		r.suspect = true
	}
	p.strays = append(p.strays, reply)
	p.matchStrays()
}

// matchStrays ends the suspects once there is a stray for each, as then no other reply will come.
func (p *pending) matchStrays() {
	if len(p.strays) == 0 {
		return
	}
	var suspects []jsonrpc.ID
	for id, r := range p.requests {
		if r.suspect {
			suspects = append(suspects, id)
		}
	}
	if len(suspects) > len(p.strays) {
		return
	}
	slices.SortFunc(suspects, func(a, b jsonrpc.ID) int { return p.requests[a].place - p.requests[b].place })
	for i, id := range suspects {
		p.requests[id].reject(p.strays[i])
		delete(p.requests, id)
	}
	p.strays = nil
}

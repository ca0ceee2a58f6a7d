package store

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"strings"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

const (
	// tokenPrefix begins the text of every token, so that one is known when it turns up where it should not.
	tokenPrefix = "tp_"
	// tokenIDDigits is how much of its hash names a token.
	tokenIDDigits = 16
)

// Token is a token as it is stored. It never changes: revoking removes it.
type Token struct {
	header
	protocol.Token
	// Hash is the SHA-256 of its text, in hex. The text is random, so a slow hash would add nothing.
	Hash string `json:"hash"`
}

// HashToken returns the hash and the id of a token's text, or ok = false if no token looks like that.
func HashToken(text string) (hash, id string, ok bool) {
	sum := sha256.Sum256([]byte(text))
	hash = hex.EncodeToString(sum[:])
	return hash, hash[:tokenIDDigits], strings.HasPrefix(text, tokenPrefix)
}

// The subject lies among the runs, which a worker's login can neither read nor write. No run has such
// an id, and a run's start and steps have shorter subjects, so whatever looks for runs passes over it.
func (s *link) tokenSubject(name, id string) string { return s.runSubject("~tokens", name+"."+id) }

// Create stores a new token and returns its text, or returns ErrLost if its name is taken.
func (s Tokens) Create(ctx context.Context, token protocol.Token) (string, error) {
	text := tokenPrefix + rand.Text()
	hash, id, _ := HashToken(text)
	data, err := encodeValue("token "+token.Name, &Token{Token: token, Hash: hash}, s.messageBytes())
	if err != nil {
		return "", err
	}
	msg := afterAny(0, s.tokenSubject(token.Name, "*"), s.tokenSubject(token.Name, id), data)
	if err = s.send(msg).await(ctx, &stored{}); errors.Is(err, ErrLost) { // perhaps to itself, if a reply was lost
		if _, err = s.Get(ctx, token.Name, id); errors.Is(err, ErrNotFound) {
			err = ErrLost
		}
	}
	if err != nil {
		return "", err
	}
	return text, nil
}

// Names maps the id of every token to its name. That takes one request.
func (s Tokens) Names(ctx context.Context) (map[string]string, error) {
	state, err := s.state(ctx, runs, s.tokenSubject("*", "*"))
	names := make(map[string]string, len(state.Subjects))
	for subject := range state.Subjects {
		parts := strings.Split(subject, ".")
		names[parts[len(parts)-1]] = parts[len(parts)-2]
	}
	return names, err
}

// Get returns a token, or ErrNotFound.
func (s Tokens) Get(ctx context.Context, name, id string) (*Token, error) {
	msg, err := s.get(ctx, runs, query{Last: s.tokenSubject(name, id)})
	if err != nil {
		return nil, err
	}
	token := &Token{}
	return token, decode(msg.Data, token)
}

// Revoke removes the token with a name, or returns ErrNotFound. It stores nothing, so it works in a full pool.
// It overwrites the token, which names its scope, since a later erase of that scope could not.
func (s Tokens) Revoke(ctx context.Context, name string) error {
	msg, err := s.get(ctx, runs, query{Last: s.tokenSubject(name, "*")})
	if err != nil {
		return err
	}
	_, err = s.overwrite(ctx, runs, msg.Seq)
	return err
}

package natstest

import (
	"testing"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nkeys"
)

// Account puts every client in one account, whose limits are the inside of its jetstream block.
func Account(t testing.TB, limits string) func(*server.Options) {
	return func(o *server.Options) {
		t.Helper()
		if err := o.ProcessConfigString("accounts: {A: {jetstream: {" + limits + "}, users: [{user: a}]}}\nno_auth_user: a"); err != nil {
			t.Fatal(err)
		}
	}
}

// SetLimits changes the limits of Account's account.
func (s *Server) SetLimits(limits server.JetStreamAccountLimits) {
	s.t.Helper()
	account, err := s.running.LookupAccount("A")
	if err == nil {
		err = account.UpdateJetStreamLimits(map[string]server.JetStreamAccountLimits{"": limits})
	}
	if err != nil {
		s.t.Fatal(err)
	}
}

// Tiers puts every client in one account with limits for each number of replicas, such as R3. Only an operator's JWT can give those.
func Tiers(t testing.TB, tiers jwt.JetStreamTieredLimits) func(*server.Options) {
	t.Helper()
	must := func(text string, err error) string {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return text
	}
	newKey := func(kind nkeys.PrefixByte) (nkeys.KeyPair, string) {
		pair, err := nkeys.CreatePair(kind)
		must("", err)
		return pair, must(pair.PublicKey())
	}
	operator, operatorID := newKey(nkeys.PrefixByteOperator)
	account, accountID := newKey(nkeys.PrefixByteAccount)
	_, systemID := newKey(nkeys.PrefixByteAccount)
	_, userID := newKey(nkeys.PrefixByteUser)
	limited, user := jwt.NewAccountClaims(accountID), jwt.NewUserClaims(userID)
	limited.Limits.JetStreamTieredLimits, user.BearerToken = tiers, true
	resolver := &server.MemAccResolver{}
	must("", resolver.Store(accountID, must(limited.Encode(operator))))
	must("", resolver.Store(systemID, must(jwt.NewAccountClaims(systemID).Encode(operator))))
	login := must(user.Encode(account))
	return func(o *server.Options) {
		o.TrustedOperators = []*jwt.OperatorClaims{jwt.NewOperatorClaims(operatorID)}
		o.AccountResolver, o.SystemAccount, o.DefaultSentinel = resolver, systemID, login
	}
}

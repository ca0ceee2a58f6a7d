package broker_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nkeys"

	"github.com/toolpool-dev/toolpool/internal/testing/natstest"
)

const wrongLogin = "credentials are missing or wrong"

func with(login, url string) string { return strings.Replace(url, "://", "://"+login+"@", 1) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func save(t *testing.T, content []byte) string {
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestUserAndPassword(t *testing.T) {
	url := natstest.Start(t, func(o *server.Options) { o.Username, o.Password = "ann", "s3cret/,#" }).URL
	try(t, with("ann:s3cret%2F%2C%23", url), env{"NATS_USER": "bo", "NATS_PASSWORD": "other"}, "")
	try(t, url, env{"NATS_USER": "ann", "NATS_PASSWORD": "s3cret/,#"}, "")
	try(t, url, nil, wrongLogin)
	try(t, with("ann:s3cret", url), nil, wrongLogin)
	try(t, url, env{"NATS_PASSWORD": "s3cret"}, "without NATS_USER")
	for _, login := range []string{"ann:s3cret/a", "ann:s3cret,a", "s3cret,a", "s3cret#a", "s3cret?a", "ann:s3cret%"} {
		try(t, with(login, url), nil, "percent-encode")
	}
}

func TestToken(t *testing.T) {
	url := natstest.Start(t, func(o *server.Options) { o.Authorization = "s3cret" }).URL
	try(t, with("s3cret", url), nil, "")
	try(t, url, env{"NATS_TOKEN": "s3cret"}, "")
	try(t, url, env{"NATS_USER": "s3cret"}, "")
	try(t, with("s3cret2", url), nil, wrongLogin)
}

func TestNkey(t *testing.T) {
	user := must(nkeys.CreateUser())
	url := natstest.Start(t, func(o *server.Options) { o.Nkeys = []*server.NkeyUser{{Nkey: must(user.PublicKey())}} }).URL
	try(t, url, env{"NATS_NKEY": save(t, must(user.Seed()))}, "")
	try(t, url, env{"NATS_NKEY": save(t, []byte("s3cret"))}, "NATS_NKEY: ")
	try(t, url, env{"NATS_NKEY": "s3cret"}, "NATS_NKEY must be the path of a file")
}

func TestCredentialsFile(t *testing.T) {
	operator, user := must(nkeys.CreateOperator()), must(nkeys.CreateUser())
	resolver := &server.MemAccResolver{}
	newAccount := func(storage int64) nkeys.KeyPair {
		account := must(nkeys.CreateAccount())
		claims := jwt.NewAccountClaims(must(account.PublicKey()))
		claims.Limits.DiskStorage = storage
		if err := resolver.Store(claims.Subject, must(claims.Encode(operator))); err != nil {
			t.Fatal(err)
		}
		return account
	}
	system, account := newAccount(0), newAccount(jwt.NoLimit)
	url := natstest.Start(t, func(o *server.Options) {
		o.TrustedKeys, o.AccountResolver, o.SystemAccount = []string{must(operator.PublicKey())}, resolver, must(system.PublicKey())
	}).URL
	signed := must(jwt.NewUserClaims(must(user.PublicKey())).Encode(account))
	try(t, url, env{"NATS_CREDS": save(t, must(jwt.FormatUserConfig(signed, must(user.Seed()))))}, "")
	try(t, url, nil, wrongLogin)
}

func TestTLS(t *testing.T) {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	if err != nil {
		t.Fatal(err)
	}
	// One self-signed certificate is the authority, the server and the client.
	template := &x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour)}
	der := must(x509.CreateCertificate(rand.Reader, template, template, public, private))
	cert := save(t, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}))
	key := save(t, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(private))}))
	start := func(clients tls.ClientAuthType) string {
		config := &tls.Config{Certificates: []tls.Certificate{must(tls.LoadX509KeyPair(cert, key))}, ClientAuth: clients, ClientCAs: x509.NewCertPool()}
		config.ClientCAs.AddCert(must(x509.ParseCertificate(der)))
		return natstest.Start(t, func(o *server.Options) { o.TLSConfig, o.TLSTimeout = config, 30 }).URL
	}

	url := start(tls.NoClientCert)
	try(t, url, env{"NATS_CA": cert}, "")
	try(t, strings.Replace(url, "nats:", "tls:", 1), env{"NATS_CA": cert}, "")
	try(t, url, nil, "set NATS_CA")
	try(t, url, env{"NATS_CA": key}, "NATS_CA: ")
	try(t, natstest.Start(t).URL, env{"NATS_CA": cert}, "turn on TLS on the server")

	url = start(tls.RequireAndVerifyClientCert)
	try(t, url, env{"NATS_CA": cert, "NATS_CERT": cert, "NATS_KEY": key}, "")
	try(t, url, env{"NATS_CA": cert}, "set NATS_CERT and NATS_KEY")
	try(t, url, env{"NATS_CERT": cert}, "set both")
	try(t, url, env{"NATS_CERT": cert, "NATS_KEY": "s3cret"}, "NATS_KEY must be the path of a file")
}

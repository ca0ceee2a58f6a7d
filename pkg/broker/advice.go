package broker

import (
	"crypto/tls"
	"errors"
	"io"
	"net"
	"strings"

	"github.com/nats-io/nats.go"
)

// advice says what to try after a failed connect, as a suffix for the error.
func advice(err error) string {
	_, unverified := errors.AsType[*tls.CertificateVerificationError](err)
	_, network := errors.AsType[*net.OpError](err)
	switch {
	case errors.Is(err, nats.ErrAuthorization), errors.Is(err, nats.ErrAuthExpired), errors.Is(err, nats.ErrAuthRevoked):
		return "; the credentials are missing or wrong: set NATS_USER and NATS_PASSWORD, NATS_TOKEN, NATS_CREDS or NATS_NKEY"
	case unverified:
		return "; set NATS_CA to the authority that signed the server's certificate, and use a host name that it lists"
	case errors.Is(err, nats.ErrSecureConnWanted):
		return "; turn on TLS on the server, or use nats:// and unset NATS_CA and NATS_CERT"
	case errors.Is(err, nats.ErrTLS), strings.Contains(err.Error(), "remote error: tls"): // TLS alerts have no exported type
		return "; if the server wants a client certificate, set NATS_CERT and NATS_KEY"
	case network, errors.Is(err, nats.ErrNoServers), errors.Is(err, nats.ErrNoInfoReceived), errors.Is(err, io.EOF):
		return "; check the host and port, and that the server is running (nats-server -js)"
	}
	return ""
}

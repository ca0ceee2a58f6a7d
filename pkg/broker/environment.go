package broker

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"github.com/nats-io/nats.go"
)

// environment turns the NATS CLI's variables into options. An option's error names its variable.
func environment() []nats.Option {
	return []nats.Option{
		login,
		from("NATS_CREDS", credentials),
		from("NATS_NKEY", nkey),
		from("NATS_CA", func(path string) nats.Option { return nats.RootCAs(path) }),
		clientCertificate,
		inboxPrefix,
		domain,
	}
}

func from(variable string, option func(value string) nats.Option) nats.Option {
	return func(o *nats.Options) error {
		value := os.Getenv(variable)
		if value == "" {
			return nil
		}
		if err := checkPath(variable); err != nil {
			return err
		}
		if err := option(value)(o); err != nil {
			return fmt.Errorf("%s: %w", variable, err)
		}
		return nil
	}
}

// login takes a user without a password for a token, as the NATS CLI does.
func login(o *nats.Options) error {
	user, password, token := os.Getenv("NATS_USER"), os.Getenv("NATS_PASSWORD"), os.Getenv("NATS_TOKEN")
	switch {
	case password == "":
		o.Token = cmp.Or(token, user)
	case user == "":
		return errors.New("NATS_PASSWORD is set without NATS_USER")
	default:
		o.User, o.Password, o.Token = user, password, token
	}
	return nil
}

// inboxPrefix lets a server keep one user from hearing the replies to another.
func inboxPrefix(o *nats.Options) error {
	if prefix := os.Getenv("NATS_INBOX_PREFIX"); prefix != "" {
		if err := nats.CustomInboxPrefix(prefix)(o); err != nil {
			return fmt.Errorf("NATS_INBOX_PREFIX: %w", err)
		}
	}
	return nil
}

func domain(o *nats.Options) error {
	if err := Domain(os.Getenv("NATS_DOMAIN"))(o); err != nil {
		return fmt.Errorf("NATS_DOMAIN: %w", err)
	}
	return nil
}

func credentials(path string) nats.Option { return nats.UserCredentials(path) }

func nkey(path string) nats.Option {
	return func(o *nats.Options) error {
		option, err := nats.NkeyOptionFromSeed(path)
		if err != nil {
			return err
		}
		return option(o)
	}
}

func clientCertificate(o *nats.Options) error {
	cert, key := os.Getenv("NATS_CERT"), os.Getenv("NATS_KEY")
	if cert == "" && key == "" {
		return nil
	}
	if cert == "" || key == "" {
		return errors.New("set both NATS_CERT and NATS_KEY, or neither")
	}
	if err := cmp.Or(checkPath("NATS_CERT"), checkPath("NATS_KEY")); err != nil {
		return err
	}
	if err := nats.ClientCert(cert, key)(o); err != nil {
		return fmt.Errorf("NATS_CERT and NATS_KEY: %w", err)
	}
	return nil
}

// checkPath does not quote the value, as people do paste a key where its path belongs.
func checkPath(variable string) error {
	if _, err := os.Stat(os.Getenv(variable)); err != nil {
		return fmt.Errorf("%s must be the path of a file: %w", variable, errors.Unwrap(err))
	}
	return nil
}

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
		fromFile("NATS_CREDS", func(path string) nats.Option { return nats.UserCredentials(path) }),
		fromFile("NATS_NKEY", nkey),
		fromFile("NATS_CA", func(path string) nats.Option { return nats.RootCAs(path) }),
		clientCertificate,
		from("NATS_INBOX_PREFIX", nats.CustomInboxPrefix), // lets a server keep one user from hearing the replies to another
		from("NATS_DOMAIN", Domain),
	}
}

// from applies the option that a variable's value makes, if the variable is set.
func from(variable string, option func(value string) nats.Option) nats.Option {
	return func(o *nats.Options) error {
		value := os.Getenv(variable)
		if value == "" {
			return nil
		}
		if err := option(value)(o); err != nil {
			return fmt.Errorf("%s: %w", variable, err)
		}
		return nil
	}
}

// fromFile is from for a variable that holds a path.
func fromFile(variable string, option func(path string) nats.Option) nats.Option {
	return func(o *nats.Options) error {
		if err := checkPath(variable); err != nil {
			return err
		}
		return from(variable, option)(o)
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
	path := os.Getenv(variable)
	if _, err := os.Stat(path); path != "" && err != nil {
		return fmt.Errorf("%s must be the path of a file: %w", variable, errors.Unwrap(err))
	}
	return nil
}

// Package jsdomain keeps a connection's JetStream domain, so that all that is given the connection uses the same one.
//
// A nats.Conn has no field for it, so it is the end of the connection's name. There the server's monitoring shows it too.
package jsdomain

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/nats-io/nats.go"
)

const (
	mark    = " jetstream-domain="
	longest = 255
)

// Option sets the domain. An empty one means the JetStream of the server that is connected to.
func Option(domain string) nats.Option {
	return func(o *nats.Options) error {
		if len(domain) > longest || strings.ContainsFunc(domain, forbidden) {
			return fmt.Errorf("%.40q is no JetStream domain: give the `domain` of a server's `jetstream` block, "+
				"which has at most %d bytes, and no space or any of . * >", domain, longest)
		}
		name, _, _ := strings.Cut(o.Name, mark)
		o.Name = name + mark + domain
		return nil
	}
}

func forbidden(r rune) bool {
	return !unicode.IsGraphic(r) || unicode.IsSpace(r) || strings.ContainsRune(".*>", r)
}

// Keep joins options into one, in which a later nats.Name does not undo an earlier Option.
func Keep(opts []nats.Option) nats.Option {
	return func(o *nats.Options) error {
		domain := ""
		for _, opt := range opts {
			if opt == nil {
				continue
			}
			if err := opt(o); err != nil {
				return err
			}
			if name, given, found := strings.Cut(o.Name, mark); found {
				o.Name, domain = name, given
			}
		}
		if domain != "" {
			o.Name += mark + domain
		}
		return nil
	}
}

// Of returns the domain that conn was given, if any.
func Of(conn *nats.Conn) string {
	_, domain, _ := strings.Cut(conn.Opts.Name, mark)
	return domain
}

// APIPrefix returns the start of every subject of JetStream's API in conn's domain.
func APIPrefix(conn *nats.Conn) string {
	if domain := Of(conn); domain != "" {
		return "$JS." + domain + ".API."
	}
	return "$JS.API."
}

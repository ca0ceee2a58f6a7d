package broker

import (
	"errors"
	"net/url"
	"slices"
	"strings"
)

// withoutSecrets checks a list of URLs, and returns it in a form that is safe to show.
// Its errors quote nothing: in a URL that does not parse, any part may be the password.
func withoutSecrets(list string) (string, error) {
	malformed := errors.New("the NATS URL is malformed: write it as nats://[USER:PASSWORD@]HOST:PORT, " +
		"and percent-encode characters such as , / ? # and % in a password or token")
	var shown []string
	bare := false // whether the URL before this one had no credentials
	for raw := range strings.SplitSeq(list, ",") {
		raw = strings.TrimSpace(raw)
		if raw == "" {
			continue
		}
		secret := strings.Contains(raw, "@")
		if !strings.Contains(raw, "://") {
			if secret && bare { // most likely one URL, cut at a comma in its password
				return "", malformed
			}
			raw = "nats://" + raw
		}
		u, err := url.Parse(raw)
		if err != nil || u.Hostname() == "" || secret && u.User == nil || strings.Contains(u.Path+u.RawQuery+u.Fragment, "@") {
			return "", malformed
		}
		if !slices.Contains([]string{"nats", "tls", "ws", "wss"}, u.Scheme) {
			return "", errors.New("a NATS URL starts with nats://, tls://, ws:// or wss://")
		}
		shown, bare = append(shown, u.Scheme+"://"+u.Host), !secret
	}
	if len(shown) == 0 {
		return "", errors.New("no NATS server is named: give a URL such as nats://localhost:4222, or set NATS_URL")
	}
	return strings.Join(shown, ","), nil
}

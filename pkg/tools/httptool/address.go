package httptool

import (
	"errors"
	"net/url"
	"regexp"
	"strings"

	"github.com/toolpool-dev/toolpool/internal/toolkit/httpcall"
	"github.com/toolpool-dev/toolpool/internal/toolkit/placeholder"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// address is a URL whose origin is fixed, so that no call can send the headers elsewhere.
type address struct {
	origin string
	// path comes after the first slash, and query holds a template for each pair.
	path  placeholder.Template
	query []placeholder.Template
}

func parseAddress(parser placeholder.Parser, text string) (address, error) {
	whole, err := parser.Parse(text)
	if err != nil {
		return address{}, err
	}
	whole, _, _ = whole.Cut("#")
	base, query, more := whole.Cut("?")
	scheme, rest, _ := base.Cut("://")
	host, path, _ := rest.Cut("/")
	if len(scheme.Names())+len(host.Names()) > 0 {
		return address{}, errors.New("the URL can hold a placeholder only after its host and a / or ?, or a call could reach any server")
	}
	a := address{origin: scheme.Fixed() + "://" + host.Fixed(), path: path}
	for more {
		var pair placeholder.Template
		pair, query, more = query.Cut("&")
		a.query = append(a.query, pair)
	}
	_, err = httpcall.ParseURL(a.origin + "/" + path.Fixed())
	return a, err
}

func (a address) fill(values placeholder.Values) (string, error) {
	target, err := a.path.Expand(values, inPath)
	if err != nil {
		return "", err
	}
	separator := "?"
	for _, template := range a.query {
		if pair, err := template.Expand(values, inQuery); err == nil {
			target, separator = target+separator+pair, "&"
		} else if !placeholder.IsAbsent(err) {
			return "", err
		}
	}
	return a.origin + "/" + notInURL.ReplaceAllStringFunc(target, url.PathEscape), nil
}

var (
	// notInURL finds what the fixed text left unescaped. Given such a path, net/url would escape
	// it all anew, and turn a value's %2F into a slash.
	notInURL = regexp.MustCompile(`[^A-Za-z0-9._~!$&'()*+,;=:@/?%\[\]-]+`)
	// leavesPath also looks between a value's slashes, which some servers unescape before they route.
	leavesPath = regexp.MustCompile(`^[/\\]*$|(^|[/\\])\.\.?($|[/\\;])`)
)

func inPath(value placeholder.Value) (string, error) {
	if leavesPath.MatchString(value.Text) {
		return "", protocol.Errorf(protocol.KindInvalidArgs, `%s: cannot be empty, or have "." or ".." as a step of a path`, value.Name)
	}
	return escape(value.Text), nil
}

func inQuery(value placeholder.Value) (string, error) { return escape(value.Text), nil }

// escape leaves only the characters that mean nothing anywhere in a URL.
func escape(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }

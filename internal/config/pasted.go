package config

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/toolpool-dev/toolpool/pkg/tools/mcptool"
)

// pastedServer holds the keys of a server that MCP clients each write in their own way.
type pastedServer struct {
	url      string
	fileEnv  map[string]string
	excluded []node
	settings settings
}

// fields ignores a key only if that does no harm. Any key that it lacks is refused as unknown.
func (p *pastedServer) fields() fields {
	signIn := refuse("signing in is not supported: remove this key, and give the server a token in headers")
	return fields{
		"url": p.readURL, "serverUrl": p.readURL, "httpUrl": p.readURL,
		"type": transport, "transport": transport, "transportType": transport,
		"excludeTools": p.readExcluded, "disabledTools": p.readExcluded, "includeTools": includedTools,
		"envFile":        set(&p.fileEnv, envFile),
		"timeout":        setting(&p.settings, serverTimeout, func(t *spec, v time.Duration) { t.Timeout = v }),
		"sandboxEnabled": sandbox,

		"oauth": signIn, "auth": signIn, "authProviderType": signIn, "headersHelper": signIn,

		"disabled": ignore, "enabled": ignore, // isDisabled has read them
		"autoApprove": ignore, "alwaysAllow": ignore, "trust": ignore,
		"description": ignore, "alwaysLoad": ignore, "dev": ignore, "gallery": ignore, "watchPaths": ignore,
	}
}

// addTo gives a server its url, and the variables of its envFile that its env does not set.
func (p *pastedServer) addTo(server *mcptool.Server) {
	server.URL = p.url
	if len(p.fileEnv) > 0 {
		server.Secrets = slices.AppendSeq(server.Secrets, maps.Values(p.fileEnv))
		maps.Copy(p.fileEnv, server.Env)
		server.Env = p.fileEnv
	}
}

func (p *pastedServer) readURL(n node) {
	url := serverText(n)
	if p.url != "" && p.url != url {
		n.fail("the server has a url already: keep one of url, serverUrl and httpUrl")
	}
	p.url = url
}

func (p *pastedServer) readExcluded(n node) { p.excluded = append(p.excluded, n.items()...) }

// denied returns the pool's names for the excluded tools.
func (p *pastedServer) denied(prefix string) (names []string) {
	for _, n := range p.excluded {
		name, ok := validName(prefix + text(n))
		if !ok {
			n.fail("this tool gets another name in the pool: find it with orchestrator tools, and put that under deny instead")
		}
		names = append(names, name)
	}
	return names
}

// includedTools takes only the list that stands for all tools. To ignore another would offer too many.
func includedTools(n node) {
	if !slices.Contains(listOf(text)(n), "*") {
		n.fail("a server has no list of its only tools: name them, with the server's prefix, under allow at the top of the file, beside all other tools to allow")
	}
}

// toolsOfServer returns the settings of single tools. As a list, the key means includeTools.
func toolsOfServer(n node) []entry {
	if n.yaml.Kind == yaml.SequenceNode {
		includedTools(n)
		return nil
	}
	return n.entries()
}

func sandbox(n node) {
	if boolean(n) {
		n.fail("servers run in no sandbox here: remove this key, and run the server in a container if it needs one")
	}
}

// transport checks a key that clients write. What counts is whether there is a command or a url.
func transport(n node) {
	if n.yaml.Kind == yaml.ScalarNode && strings.EqualFold(n.yaml.Value, "sse") {
		n.fail("the older SSE transport is not supported: give the server's streamable HTTP url, which often ends in /mcp")
		return
	}
	oneOf("stdio", "local", "http", "streamable-http", "streamable_http", "streamablehttp")(n)
}

// serverTimeout also takes a bare number, which is seconds to Cline and milliseconds to Gemini CLI.
// Its size tells which, and a number that people write in both is refused.
func serverTimeout(n node) time.Duration {
	number, err := strconv.ParseFloat(n.yaml.Value, 64)
	if usable := err == nil && number >= 0.001 && number <= math.MaxInt32; !usable {
		return period(n)
	}
	wholeMinutes, halfSeconds := math.Mod(number, 60) == 0, math.Mod(number, 500) == 0
	switch {
	case number < 1000, number <= 3600 && wholeMinutes && !halfSeconds:
		return time.Duration(number * float64(time.Second))
	case number >= 5000 && halfSeconds:
		return time.Duration(number) * time.Millisecond
	}
	n.fail(`%s may be seconds or milliseconds, as clients differ: write "%[1]ss" or "%[1]sms"`, strconv.FormatFloat(number, 'f', -1, 64))
	return 0
}

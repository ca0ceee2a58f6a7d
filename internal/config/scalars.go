package config

import (
	"fmt"
	"math"
	"net/netip"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/toolpool-dev/toolpool/internal/input/duration"
	"github.com/toolpool-dev/toolpool/internal/input/yamlfile"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// scalar parses the text of n once its variables are expanded, so any setting can be a ${NAME}.
func scalar[T any](n node, what string, parse func(string) (T, bool)) (value T) {
	if n.yaml.Kind != yaml.ScalarNode || yamlfile.IsNull(n.yaml) {
		n.expected(what)
		return value
	}
	expanded, ok := n.expand(func(value string) string { return value })
	if !ok {
		return value
	}
	value, ok = parse(expanded)
	if !ok {
		n.expected(what)
	}
	return value
}

func text(n node) string {
	return scalar(n, "text", func(text string) (string, bool) { return text, true })
}

func boolean(n node) bool {
	return scalar(n, "true or false", func(text string) (bool, bool) {
		text = strings.ToLower(text)
		yes := slices.Contains([]string{"true", "yes", "on"}, text)
		return yes, yes || slices.Contains([]string{"false", "no", "off"}, text)
	})
}

func atLeast(least int) func(node) int {
	return func(n node) int {
		return scalar(n, fmt.Sprintf("a whole number from %d up", least), func(text string) (int, bool) {
			i, err := strconv.Atoi(strings.ReplaceAll(text, "_", ""))
			return i, err == nil && i >= least
		})
	}
}

func amount(n node) float64 {
	return scalar(n, "an amount such as 0.40", func(text string) (float64, bool) {
		x, err := strconv.ParseFloat(text, 64)
		return x, err == nil && x >= 0 && !math.IsInf(x, 0)
	})
}

// period refuses zero, which would silently stand for the default.
func period(n node) time.Duration {
	return scalar(n, "a duration above zero, such as 500ms, 30s, 5m, 12h or 7d", func(text string) (time.Duration, bool) {
		d, err := duration.Parse(text)
		return d, err == nil && d > 0
	})
}

func lifetime(n node) time.Duration {
	return scalar(n, "a duration such as 30s, 5m, 12h or 7d, or 0 for none", func(text string) (time.Duration, bool) {
		d, err := duration.Parse(text)
		return d, err == nil
	})
}

func rate(n node) protocol.Rate {
	return scalar(n, "a rate such as 10/s, 600/m or 5/30s", func(text string) (protocol.Rate, bool) {
		countText, perText, _ := strings.Cut(text, "/")
		count, countErr := strconv.Atoi(strings.TrimSpace(countText))
		per, perErr := duration.Parse(perText)
		if perErr != nil {
			per, perErr = duration.Parse("1 " + perText)
		}
		return protocol.Rate{Count: count, Per: per}, countErr == nil && perErr == nil && count > 0 && per > 0
	})
}

func network(n node) netip.Prefix {
	return scalar(n, "an IP address, or a network such as 10.0.0.0/8", func(text string) (netip.Prefix, bool) {
		if ip, err := netip.ParseAddr(text); err == nil {
			return netip.PrefixFrom(ip.Unmap(), ip.Unmap().BitLen()), true
		}
		prefix, err := netip.ParsePrefix(text)
		return prefix, err == nil
	})
}

func oneOf[T ~string](choices ...T) func(node) T {
	return func(n node) T {
		names := make([]string, len(choices))
		for i, choice := range choices {
			names[i] = string(choice)
		}
		return scalar(n, "one of "+strings.Join(names, ", "), func(text string) (T, bool) {
			text = strings.ToLower(text)
			return T(text), slices.Contains(names, text)
		})
	}
}

func toolName(n node) string { return scalar(n, "a tool's name", validName) }

func validName(text string) (string, bool) { return text, protocol.CheckName("name", text) == nil }

func localPath(n node) string { return n.file.resolve(text(n)) }

func (f *file) resolve(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(f.dir, path)
}

package openai

import (
	"github.com/tidwall/gjson"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// tokens reads the usage of either API, given that API's names for input and output.
func tokens(usage gjson.Result, input, output string) protocol.Tokens {
	count := func(path string) int { return int(usage.Get(path).Int()) }
	return protocol.Tokens{
		Input: count(input), Output: count(output),
		CachedInput: count(input + "_details.cached_tokens"), CacheWrite: count(input + "_details.cache_write_tokens"),
	}
}

package middleware

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"maps"
	"slices"

	"github.com/toolpool-dev/toolpool/internal/toolkit/args"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// entryFormat enters every name, so that workers which store entries differently share none.
const entryFormat = "1"

// entryGroup names what one invalidation empties: a tool's entries in the request's pool and scope.
func entryGroup(req Request, tool string) string {
	return req.Pool + ":" + tool + ":" + digest(nil, req.Call.Scope)
}

// entryName names a call's entry within its group. It is not ok if the call must bypass the cache.
func entryName(req Request) (name string, ok bool) {
	if req.Call.NoCache || req.Call.ReplayOf != "" {
		return "", false
	}
	canonical, err := args.Canonical(req.Call.Args)
	if err != nil {
		return "", false
	}
	fields := []string{entryFormat, req.Spec.Version}
	for _, key := range slices.Sorted(maps.Keys(req.Call.Meta)) {
		fields = append(fields, key, req.Call.Meta[key])
	}
	if req.Spec.CachePerRun { // an odd number of fields, so that no meta can pass for them
		fields = append(fields, "run", req.Call.Key.Run(), req.Call.Thread)
	}
	return digest(canonical, fields...), true
}

// digest hashes each part after its length, so that no text can pass for another field's.
func digest(body []byte, fields ...string) string {
	var head []byte
	for _, field := range fields {
		head = append(binary.AppendUvarint(head, uint64(len(field))), field...)
	}
	hash := sha256.New()
	hash.Write(binary.AppendUvarint(head, uint64(len(body))))
	hash.Write(body)
	return hex.EncodeToString(hash.Sum(nil))
}

// output is a result without its call's identity.
type output struct {
	Content  string          `json:"content"`
	Value    json.RawMessage `json:"value,omitempty"`
	Parts    []protocol.Part `json:"parts,omitempty"`
	Artifact json.RawMessage `json:"artifact,omitempty"`
}

// encodeEntry returns nil for a result that cannot be cached.
func encodeEntry(res protocol.Result) []byte {
	if res.Error != nil || res.Status == protocol.StatusError {
		return nil
	}
	return args.Encode(output{res.Content, res.Value, res.Parts, res.Artifact})
}

// decodeEntry answers call with an entry. It is not ok if the entry is missing or damaged.
func decodeEntry(entry []byte, call protocol.Call, how protocol.CacheDecision) (res protocol.Result, ok bool) {
	var out output
	if entry == nil || json.Unmarshal(entry, &out) != nil {
		return res, false
	}
	res = protocol.Result{
		Status: protocol.StatusOK, Cached: true, Cache: how,
		Content: out.Content, Value: out.Value, Parts: out.Parts, Artifact: out.Artifact,
	}
	return res.For(call), true
}

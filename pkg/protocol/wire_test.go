package protocol_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// These names are in stored history and in users' scripts, so none may change.
func TestStoredFieldsAndDigitsSurvive(t *testing.T) {
	const result = `{"key":"r.0.0","tool_call_id":"c","name":"x","status":"error","state":"held","content":"text","value":9007199254740993,` +
		`"parts":[{"media_type":"image/png","name":"a","data":"AA=="}],"artifact":1.50,` +
		`"error":{"kind":"timeout","message":"m","no_effect":true,"retry_after_ns":1,"detail":"d"},` +
		`"attempts":3,"cached":true,"cache":"hit","worker":"w","queued_ms":0.4,"ran_ms":0.1}`
	for stored, into := range map[string]any{
		`{"key":"r.0.0","tool_call_id":"c","name":"x","args":{"n":9007199254740993},"scope":"s","meta":{"u":"1"},` +
			`"nonce":"n","deadline_ns":1,"no_cache":true,"replay_of":"q.0.0"}`: &protocol.Call{},
		`{"type":"finished","time":"2026-01-02T03:04:05Z","nonce":"n","try":1,"worker":"w","token":"t","effect":"read_only","version":"2",` +
			`"error":{"kind":"failed","message":"m"},"repeatable":true,"by":"b","args":{},"result":` + result + `}`: &protocol.Event{},
		`{"role":"assistant","content":"text","calls":[{"id":"c","name":"x","args":{}}],"model":"p:m","raw":[1],` +
			`"tokens":{"input":2,"cached_input":1,"output":3},"result":` + result + `}`: &protocol.Message{},
		`{"name":"x","description":"d","parameters":{},"output":{},"effect":"idempotent","timeout_ns":1,"deadline_ns":2,"concurrency":3,` +
			`"fleet_concurrency":4,"rate":{"count":5,"per_ns":6},"retry":{"attempts":7,"delay_ns":8,"max_delay_ns":9,"on":["failed"]},` +
			`"cache_ns":10,"version":"2","invalidates":["y"],"on_demand":true,"approval":true}`: &protocol.ToolSpec{},
	} {
		if err := json.Unmarshal([]byte(stored), into); err != nil {
			t.Fatal(err)
		}
		again, err := json.Marshal(into)
		if err != nil {
			t.Fatal(err)
		}
		for field := range strings.SplitSeq(stored, ",") {
			if !strings.Contains(string(again), strings.Trim(field, "{}")) {
				t.Errorf("%T loses %s", into, field)
			}
		}
	}
}

package orchestrator_test

import (
	"path/filepath"
	"testing"
)

func TestTheLongJobExampleGoesOnAfterItsCrash(t *testing.T) {
	t.Parallel()
	config, err := filepath.Abs("../../../examples/long-job/toolpool.yaml")
	if err != nil {
		t.Fatal(err)
	}
	f := newFolder(t, "builtins: [calculator]")
	f.run(0, "call", "render", `{"frames": "4"}`, "--id", "job", "--config", config).prints("Rendered 4 frames. This try began after frame 3.")
	f.run(0, "show", "job.0.0").prints("4 of 4: rendering", "stored the last checkpoint")
}

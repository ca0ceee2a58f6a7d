package cli

import (
	"cmp"
	"os"
	"strings"
	"time"

	"github.com/toolpool-dev/toolpool/pkg/tools/mcptool"
)

// pythonStart leaves time for imports that load a model.
const pythonStart = 10 * time.Minute

// pythonServer serves the modules of --python. They are the user's own code, so they are trusted.
func (f *Flags) pythonServer() mcptool.Server {
	command := []string{cmp.Or(os.Getenv("TOOLPOOL_PYTHON"), "python3"), "-m", "toolpool", "serve"}
	if f.PythonReload {
		command = append(command, "--reload")
	}
	return mcptool.Server{
		Name: "python", Command: append(append(command, "--"), f.Python...), Env: f.environmentForTools(),
		TrustHints: true, MayAskSecrets: true, KillDescendants: true, Reloads: f.PythonReload, StartTimeout: pythonStart,
	}
}

// environmentForTools is this process's environment, without what opens the pool, its broker or its cache.
func (f *Flags) environmentForTools() map[string]string {
	env := map[string]string{}
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		opensPool := name == "TOOLPOOL_TOKEN" || isKeyVariable(name) || strings.HasPrefix(name, "NATS_") && !f.Embedded() || name == "REDIS_URL" && value == f.Redis
		if name != "" && !opensPool {
			env[name] = value
		}
	}
	return env
}

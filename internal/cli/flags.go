package cli

import (
	"cmp"
	"os"
	"regexp"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/toolpool-dev/toolpool/internal/config"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

// The defaults of --data-dir and --pool.
const (
	DefaultDataDir = ".toolpool"
	DefaultPool    = "default"
)

// Flags are those of both programs.
type Flags struct {
	Config     string `group:"Shared flags:" env:"TOOLPOOL_CONFIG" placeholder:"FILE" help:"The config file. Default: toolpool.yaml if present, else the built-in tools."`
	NATS       string `group:"Shared flags:" env:"NATS_URL" placeholder:"URL" name:"nats" help:"NATS servers, with commas between. Default: the data folder's embedded broker."`
	NATSDomain string `group:"Shared flags:" env:"NATS_DOMAIN" placeholder:"NAME" name:"nats-domain" help:"The JetStream domain that holds the pool. Default: that of the server in --nats."`
	Redis      string `group:"Shared flags:" env:"REDIS_URL" placeholder:"URL" help:"The Redis that workers share. Default: a cache in memory."`
	DataDir    string `group:"Shared flags:" env:"TOOLPOOL_DATA_DIR" placeholder:"DIR" help:"The embedded broker's folder. Default: .toolpool."`
	Pool       string `group:"Shared flags:" env:"TOOLPOOL_POOL" placeholder:"NAME" help:"The pool. Default: default."`
	LogLevel   string `group:"Shared flags:" env:"TOOLPOOL_LOG_LEVEL" placeholder:"LEVEL" help:"The least that is logged: debug, info, warn or error."`
	JSON       bool   `group:"Shared flags:" help:"Print JSON Lines."`

	Python       []string `group:"Shared flags:" sep:"none" placeholder:"MODULE" help:"A Python module or file whose tools are served too. Repeatable."`
	SecretsDir   string   `group:"Shared flags:" placeholder:"DIR" help:"A folder with a file SCOPE/NAME for each secret. Default: secrets in the config file."`
	PythonReload bool     `hidden:"" help:"Import those modules again after each edit."`
	Parent       int      `hidden:"" placeholder:"PID" help:"Stop once this process is no longer the parent."`

	Version kong.VersionFlag `help:"Show the version."`
}

func (f *Flags) shared() *Flags { return f }

// AfterApply fills in the defaults, which hold for an empty variable too. The parser calls it.
func (f *Flags) AfterApply() error {
	f.DataDir, f.Pool = cmp.Or(f.DataDir, DefaultDataDir), cmp.Or(f.Pool, DefaultPool)
	return protocol.CheckName("pool name", f.Pool)
}

// Embedded reports whether the broker is the data folder's.
func (f *Flags) Embedded() bool { return f.NATS == "" }

// LoadConfig reads the config file, and adds the modules of --python.
func (f *Flags) LoadConfig() (*config.Config, error) {
	loaded, err := config.Load(f.Config)
	if err == nil && len(f.Python) > 0 {
		loaded.Require(f.pythonServer())
	}
	if err == nil && f.SecretsDir != "" {
		loaded.Secrets = tools.SecretsInDir(f.SecretsDir)
	}
	return loaded, Usage(err)
}

// Suggest returns a command for the user to paste, with the flags that lead it to this pool.
func (f *Flags) Suggest(command string) string {
	for _, flag := range []struct{ name, value, implied string }{
		{"config", f.Config, os.Getenv("TOOLPOOL_CONFIG")},
		{"nats", f.NATS, os.Getenv("NATS_URL")},
		{"nats-domain", f.NATSDomain, os.Getenv("NATS_DOMAIN")},
		{"data-dir", f.DataDir, cmp.Or(os.Getenv("TOOLPOOL_DATA_DIR"), DefaultDataDir)},
		{"secrets-dir", f.SecretsDir, ""},
		{"pool", f.Pool, cmp.Or(os.Getenv("TOOLPOOL_POOL"), DefaultPool)},
	} {
		if flag.name == "nats" && flag.value != flag.implied && strings.Contains(flag.value, "@") {
			command += " --nats URL" // it holds credentials
		} else if flag.value != flag.implied {
			command += " --" + flag.name + " " + shellWord(flag.value)
		}
	}
	for _, module := range f.Python {
		command += " --python " + shellWord(module)
	}
	return command
}

var plainWord = regexp.MustCompile(`^[\w./:,-]+$`)

func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

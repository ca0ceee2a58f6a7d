package config

import (
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

func (c *Config) readSecrets(n node) {
	var (
		dir   string
		words []string
	)
	known := fields{
		"dir": func(n node) {
			dir = n.file.resolve(scalar(n, "a folder", func(text string) (string, bool) { return text, text != "" }))
		},
		"command": func(n node) {
			refuseShellLine(n, "[./get-secret, --quiet]")
			words = listOf(text)(n)
		},
	}
	switch hasCommand := n.has("command"); {
	case !n.file.clean(func() { n.read(known) }):
	case n.has("dir") == hasCommand:
		n.fail("it needs either a dir, such as {dir: /run/secrets}, or a command, such as {command: [./get-secret]}")
	case !hasCommand:
		c.Secrets = tools.SecretsInDir(dir)
	case len(words) == 0 || words[0] == "":
		n.fail("the command needs a program as its first word")
	default:
		c.Secrets = tools.SecretsFromCommand(n.file.dir, words...)
	}
}

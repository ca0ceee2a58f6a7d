package orchestrator

import (
	"cmp"
	"errors"
	"io/fs"
	"os"

	"github.com/toolpool-dev/toolpool/internal/cli"
	"github.com/toolpool-dev/toolpool/internal/config"
)

type initCommand struct{}

func (*initCommand) Help() string {
	return `It never overwrites a file. --config names another than toolpool.yaml. Example:

	orchestrator init`
}

func (*initCommand) Run(p *cli.Process) error {
	path := cmp.Or(p.Config, config.DefaultPath)
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, fs.ErrExist) {
		return cli.Usagef("%s exists already: edit it, or name a new file with --config", path)
	}
	if err != nil {
		return cli.Usage(err)
	}
	_, err = file.WriteString(config.Starter)
	err = errors.Join(err, file.Close())
	if err != nil {
		return errors.Join(err, os.Remove(path))
	}
	try := p.Suggest(`orchestrator call calculator '{"expression": "15*8"}'`)
	return report(p, map[string]string{"path": path, "status": "created"}, "Wrote "+path+". Try: "+try)
}

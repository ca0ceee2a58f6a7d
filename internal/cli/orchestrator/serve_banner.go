package orchestrator

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"

	"github.com/toolpool-dev/toolpool/internal/cli"
	"github.com/toolpool-dev/toolpool/internal/server/auth"
	"github.com/toolpool-dev/toolpool/pkg/broker/embedded"
)

// serveBanner is what serve prints once it is up. It never holds the HTTP token.
type serveBanner struct {
	URL           string `json:"url"`
	SignIn        string `json:"sign_in"`
	TokenFile     string `json:"token_file,omitempty"`
	WorkerCommand string `json:"worker_command,omitempty"`
}

func (b serveBanner) print(p *cli.Process, address *net.TCPAddr, token string) error {
	host := address.IP.String()
	if address.IP.IsUnspecified() {
		host = "localhost"
	}
	b.URL = "http://" + net.JoinHostPort(host, strconv.Itoa(address.Port))
	b.SignIn = auth.SignInLink(b.URL, token)
	text := fmt.Sprintf("Serving pool %s at %s\n  API      %[2]s/v1\n  MCP      %[2]s/mcp\n  Token    in %s\n  Sign in  %s",
		p.Pool, b.URL, cmp.Or(b.TokenFile, tokenVariable), b.SignIn)
	if b.WorkerCommand != "" {
		text += "\nTo add a worker, run this beside a toolpool.yaml:\n  " + b.WorkerCommand
	}
	if err := report(p, b, text); err != nil {
		return err
	}
	return p.Screen.Flush()
}

// workerCommand puts the broker's token in a variable, where other users of that machine cannot see it.
func workerCommand(broker *embedded.Broker, listen, pool string) string {
	host, _, _ := net.SplitHostPort(listen) // the broker has checked it
	if host == "" || net.ParseIP(host).IsUnspecified() {
		name, _ := os.Hostname()
		host = cmp.Or(name, "THIS_HOST")
	}
	_, port, _ := net.SplitHostPort(strings.TrimPrefix(broker.URL(), "nats://"))
	return fmt.Sprintf("NATS_TOKEN=%s toolworker --nats nats://%s --pool %s", broker.Token(), net.JoinHostPort(host, port), pool)
}

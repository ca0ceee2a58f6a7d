package orchestrator

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/toolpool-dev/toolpool/internal/cli"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

type tokensCommand struct {
	List   listTokens  `cmd:"" default:"1" help:"List the tokens. This is the default."`
	Create createToken `cmd:"" help:"Make a token, and print it this once."`
	Revoke revokeToken `cmd:"" help:"End a token on every server, within a lease."`
}

func (*tokensCommand) Help() string {
	return `Examples:

	orchestrator tokens create acme-app --scope acme
	orchestrator tokens
	orchestrator tokens revoke acme-app`
}

type listTokens struct{}

func (*listTokens) Help() string {
	return `Example:

	orchestrator tokens --json`
}

func (*listTokens) Run(ctx context.Context, p *cli.Process) error {
	s, err := openExisting(ctx, p)
	if err != nil {
		return err
	}
	tokens, err := s.pool.Tokens(ctx)
	if err != nil {
		return err
	}
	return list(p, tokens, "There are no tokens but each server's own.", []string{"NAME", "SCOPE", "CAN", "TOOLS", "EXPIRES"}, func(t protocol.Token) []string {
		expires := t.Expires.Local().Format(time.DateTime)
		if t.Expires.IsZero() {
			expires = "never"
		} else if t.Expired(time.Now()) {
			expires = "expired"
		}
		can := strings.ReplaceAll(strings.Trim(fmt.Sprint(t.Can), "[]"), " ", ",")
		return []string{t.Name, cmp.Or(t.Scope, "-"), can, cmp.Or(strings.Join(t.Tools, ","), "*"), expires}
	})
}

// The flags that narrow a token can tell an empty value from none, as an unset shell variable must not widen it.
type createToken struct {
	Name    string   `arg:"" help:"Its name, which is recorded with its decisions."`
	Scope   *string  `placeholder:"TENANT" help:"The one tenant that it can see and act for. Default: all."`
	Can     *string  `placeholder:"RIGHTS" help:"Some of call,read,approve,admin. Default: call,read."`
	Tools   []string `placeholder:"PATTERN" sep:"none" help:"The tools that it may use, such as 'search_*'. Repeatable. Default: all."`
	Expires period   `placeholder:"DURATION" help:"How long it lasts, such as 90d. Default: until it is revoked."`
}

func (*createToken) Help() string {
	return `Examples:

	orchestrator tokens create acme-app --scope acme --tools 'search_*' --expires 90d
	orchestrator tokens create acme-desk --scope acme --can read,approve`
}

func (c *createToken) Run(ctx context.Context, p *cli.Process) error {
	token := protocol.Token{Name: c.Name}
	if c.Scope != nil {
		if token.Scope = *c.Scope; token.Scope == "" {
			return cli.Usagef("--scope is empty: name a tenant, or leave it out for a token that sees them all")
		}
	}
	if c.Can != nil {
		token.Can = splitCommas[protocol.Right](strings.ToLower(*c.Can))
	}
	for _, patterns := range c.Tools {
		token.Tools = append(token.Tools, splitCommas[string](patterns)...)
	}
	if c.Expires > 0 {
		token.Expires = time.Now().Add(time.Duration(c.Expires)).Truncate(time.Millisecond)
	}
	s, err := open(ctx, p)
	if err != nil {
		return err
	}
	text, err := s.pool.CreateToken(ctx, token)
	if err != nil {
		return err
	}
	if !p.JSON {
		p.Screen.Notef("Keep this token: it cannot be shown again.")
	}
	return report(p, map[string]string{"name": c.Name, "token": text}, text)
}

// splitCommas keeps empty items, for the pool to refuse.
func splitCommas[T ~string](text string) (items []T) {
	for item := range strings.SplitSeq(text, ",") {
		items = append(items, T(strings.TrimSpace(item)))
	}
	return items
}

type revokeToken struct {
	Name string `arg:"" help:"The token's name."`
}

func (*revokeToken) Help() string {
	return `The calls and runs that it began go on. Example:

	orchestrator tokens revoke acme-app`
}

func (c *revokeToken) Run(ctx context.Context, p *cli.Process) error {
	s, err := openExisting(ctx, p)
	if err != nil {
		return err
	}
	if err := s.pool.RevokeToken(ctx, c.Name); err != nil {
		return err
	}
	return report(p, map[string]string{"name": c.Name, "status": "revoked"}, "Token "+c.Name+" is revoked.")
}

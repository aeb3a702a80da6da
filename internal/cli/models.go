package cli

import (
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/evimem-go/evimem/internal/catalog"
)

// judgeOptions are the flags of a command that calls models outside a run.
func judgeOptions() options { return slices.Concat(endpointFlags(), callFlags()) }

// withModels gives such a command a session. Its s.models.Chat(s.ctx, s.plan,
// role, name) opens a chat model; calls made under s.ctx are metered.
func withModels(c *cli.Context, work func(*session) error) error {
	plan, err := judgeOptions().plan(c)
	if err != nil {
		return err
	}
	plan.Only()
	plan.Why = "" // the provider is of no interest unless a model is named
	return withSession(c, []*catalog.Plan{plan}, work)
}

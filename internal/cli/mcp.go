package cli

import (
	"os"

	"github.com/urfave/cli/v2"

	"github.com/evimem-go/evimem"
	"github.com/evimem-go/evimem/internal/catalog"
	"github.com/evimem-go/evimem/internal/server"
)

func mcpCommand() *cli.Command {
	o := ownOptions()
	return &cli.Command{
		Name:  "mcp",
		Usage: "offer one memory to an assistant, over the Model Context Protocol",
		Description: "Speaks MCP on standard input and output, with the tools add_memory, search_memories, ask_memory and\n" +
			"delete_memory. The assistant starts it; a missing file is created.",
		UsageText: "iris mcp --db /home/ada/memory.db",
		Flags:     o.flags(),
		Action: func(c *cli.Context) error {
			return withMemory(c, o, catalog.Adding|catalog.Asking, func(s *session, m *evimem.Memory) error {
				s.progress.Printf("Serving MCP on standard input and output.")
				return server.ServeMCP(s.ctx, m, os.Stdin, s.stdout)
			})
		},
	}
}

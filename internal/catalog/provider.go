package catalog

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/evimem-go/evimem/internal/names"
)

// An Environment is what a plan needs to know besides the settings: where keys
// come from, whose text is at stake, and what the user asked for.
type Environment struct {
	// Lookup reads the process's variables.
	Lookup func(name string) (string, bool)
	// File holds the variables of a .env file, which the process's overrule.
	File map[string]string
	// APIKey is the value of --api-key.
	APIKey string
	// Typed holds the assignments that the command line made.
	Typed []Assignment
	// FileNamesServer says that the command line named a file which names a provider, a server or a model.
	FileNamesServer bool
	// Private says that the text is the user's, and no benchmark's.
	Private bool
}

// Get returns a variable of the process, or else of the file.
func (e Environment) Get(name string) string {
	value, set := e.Lookup(name)
	if !set {
		value = e.File[name]
	}
	return strings.TrimSpace(value)
}

// OnlyInFile reports whether the file alone gives a variable its value.
func (e Environment) OnlyInFile(name string) bool {
	_, set := e.Lookup(name)
	return !set && e.Get(name) != ""
}

// asksForServer reports whether the user chose to send text away. A variable
// that was exported for other work, such as a key, is no such choice.
func (e Environment) asksForServer() bool {
	provider, _ := e.Lookup("IRIS_PROVIDER")
	return e.FileNamesServer || strings.TrimSpace(provider) != "" || NamesServer(e.Typed)
}

// NamesServer reports whether assignments name a provider, a server or a model that is not in process.
func NamesServer(assignments []Assignment) bool {
	s, defaults := Assigned(assignments), Assigned(nil)
	named := func(system string) bool {
		server, _ := s.memoryServer(system)
		usual, _ := defaults.memoryServer(system)
		return server != "" && server != usual
	}
	return slices.ContainsFunc(Systems(), named) || s.ModelSettings != s.withoutServers()
}

// withoutServers takes away every provider, server and model that is not in process.
func (m ModelSettings) withoutServers() ModelSettings {
	for _, name := range []*string{&m.Provider, &m.Model, &m.SmallModel} {
		if *name != Local {
			*name = ""
		}
	}
	if m.BaseURL = ""; !runsInProcess(m.EmbedModel) {
		m.EmbedModel = ""
	}
	for _, role := range m.Roles.all() {
		staysLocal := role.Model == Local || role.Provider == Local ||
			role == &m.Roles.Embed && *role == Role{Model: role.Model, Sampling: role.Sampling} && runsInProcess(role.Model)
		if !staysLocal {
			*role = Role{Sampling: role.Sampling}
		}
	}
	return m
}

// runsInProcess reports whether an embedder's name needs no server.
func runsInProcess(name string) bool {
	return name == none || name == Local || strings.HasPrefix(name, Local+":") || strings.Contains(name, "/") || isFolder(name)
}

// chooseProvider is the one place that decides whether text may leave the machine.
func (p *Plan) chooseProvider() (err error) {
	unasked := p.env.Private && !p.env.asksForServer()
	switch {
	case p.Provider != "" && !slices.Contains(Providers, p.Provider):
		return unknown("provider", p.Provider, Providers)
	case unasked && p.system().Server != nil:
		return fmt.Errorf("your own text goes to a memory server only if the command line names it: give --set %s.url=URL", configKey(p.System))
	case p.Provider == Local:
		p.Why = askedFor
		if p.ModelSettings != p.withoutServers() {
			p.Why += ", which overrules the models and servers that are named"
		}
	case unasked && p.env.APIKey != "":
		return errKeyForWhom
	case unasked:
		p.Why = "the command names no provider, server or model"
	case p.Provider != "":
		p.Why, p.keyFor = askedFor, p.Provider
		return nil
	default:
		p.Provider, p.Why, err = p.detect()
		p.keyFor = p.Provider
		if p.env.Private && p.BaseURL == "" && p.chatModel() == "" {
			p.Provider, p.Why = Local, "no provider is named for the other roles"
		}
		return err
	}
	p.ModelSettings = p.withoutServers()
	p.Provider, p.keyFor, p.staysLocal = Local, Local, true
	return nil
}

// chatModel returns the hosted model that is named for the chat roles, if any.
func (p *Plan) chatModel() string {
	if p.Model != Local && p.Model != "" {
		return p.Model
	} else if p.SmallModel != Local {
		return p.SmallModel
	}
	return ""
}

// A clue points to a provider if it holds.
type clue struct {
	holds         bool
	provider, why string
}

func firstClue(clues ...clue) (provider, why string) {
	if i := slices.IndexFunc(clues, func(c clue) bool { return c.holds }); i >= 0 {
		return clues[i].provider, clues[i].why
	}
	return Local, "no API key or base URL was found"
}

// detect picks a provider from the keys at hand.
func (p *Plan) detect() (provider, why string, err error) {
	key, maker, named := p.env.APIKey, makerOf(cmp.Or(p.chatModel(), p.EmbedModel)), p.Model != "" && p.Model != Local
	server := clue{p.env.Get("OPENAI_BASE_URL") != "", OpenAI, "OPENAI_BASE_URL is set"}
	if p.BaseURL != "" || key == "" {
		provider, why = firstClue(
			clue{p.BaseURL != "", OpenAI, "a base URL is given"},
			server,
			clue{p.env.Private && maker != "", maker, "one of its models is named"},
			clue{p.env.Get("OPENAI_API_KEY") != "", OpenAI, "OPENAI_API_KEY is set"},
			clue{p.env.Get("GEMINI_API_KEY") != "", Google, "GEMINI_API_KEY is set"},
			clue{p.DryRun && named, providerOf(p.Model), "--model names one of its models"},
			clue{p.Offline && named, providerOf(p.Model), "--offline replays its model's replies"},
		)
		return provider, why, nil
	}
	// Whom --api-key is for is found in what else the user has named. A key's
	// looks never choose its recipient; they can only rule one out.
	provider, why = firstClue(
		clue{key == p.env.Get("GEMINI_API_KEY"), Google, "--api-key is GEMINI_API_KEY"},
		server,
		clue{key == p.env.Get("OPENAI_API_KEY"), OpenAI, "--api-key is OPENAI_API_KEY"},
		clue{maker != "", maker, "one of its models is named"},
		clue{p.callsNothing(), OpenAI, "--api-key is given"},
	)
	if provider == Local || provider == OpenAI && (strings.HasPrefix(key, "AIza") || strings.HasPrefix(key, "AQ.")) {
		err = errKeyForWhom
	}
	return provider, why, err
}

var errKeyForWhom = errors.New("--api-key does not say whom the key is for: give --provider openai, --provider google_ai or --base-url too")

// makerOf returns the provider that a model's name shows, if any.
func makerOf(name string) string {
	switch name = strings.TrimPrefix(name, "models/"); {
	case strings.HasPrefix(name, "gemini"):
		return Google
	case strings.HasPrefix(name, "gpt-"), strings.HasPrefix(name, "text-embedding-"):
		return OpenAI
	}
	return ""
}

func providerOf(name string) string { return cmp.Or(makerOf(name), OpenAI) }

// baseURL is the server of a provider's roles, or empty for the provider's own.
// It also reports whether only a .env file names that server.
func (p *Plan) baseURL(provider string) (address string, onlyInFile bool) {
	switch {
	case p.BaseURL != "" && provider == p.keyFor:
		address, onlyInFile = p.BaseURL, p.env.OnlyInFile("IRIS_BASE_URL") && Assigned(p.env.Typed).BaseURL == ""
	case provider == OpenAI:
		address, onlyInFile = p.env.Get("OPENAI_BASE_URL"), p.env.OnlyInFile("OPENAI_BASE_URL")
	case provider == Ollama:
		address, onlyInFile = ollamaHost(p.env.Get("OLLAMA_HOST")), p.env.OnlyInFile("OLLAMA_HOST")
	}
	return address, onlyInFile
}

// ollamaHost fills in the scheme, host and port that OLLAMA_HOST may leave out.
func ollamaHost(setting string) string {
	if strings.Contains(setting, "://") {
		return setting
	}
	u := url.URL{Host: setting}
	return "http://" + net.JoinHostPort(cmp.Or(u.Hostname(), "localhost"), cmp.Or(u.Port(), "11434"))
}

// keyOf finds the key for a role's endpoint. A role with a server of its own
// gets no key but its own, and a server that only a .env file names gets none
// but that file's: the file may be a stranger's.
func (p *Plan) keyOf(role Role, e endpoint) (string, error) {
	shared, onlyInFile := p.baseURL(e.Provider)
	onlyInFile = onlyInFile && role.BaseURL == ""
	variable := cmp.Or(role.APIKeyEnv, defaultModels[e.Provider].keyVariable)
	switch {
	case role.APIKeyEnv != "":
	case e.BaseURL != shared:
		return "", nil
	case e.Provider != p.keyFor || p.env.APIKey == "":
	case onlyInFile:
		return "", fmt.Errorf("--api-key is not sent to %s, which only a .env file names: give --base-url too", e.server())
	default:
		return p.env.APIKey, nil
	}
	if !onlyInFile {
		return p.env.Get(variable), nil
	}
	key := strings.TrimSpace(p.env.File[variable])
	if key != p.env.Get(variable) {
		p.Warnings = append(p.Warnings, fmt.Sprintf("your exported key is not sent to %s, which only a .env file names; --base-url would send it", e.server()))
	}
	return key, nil
}

// servers lists where the plan sends text, with the roles that each place fills.
func (p *Plan) servers() map[string][]string {
	servers := map[string][]string{}
	for _, role := range p.hostedRoles() {
		e := p.roles[role]
		servers[e.server()] = append(servers[e.server()], role+": "+e.Model)
	}
	if address, _ := p.memoryServer(p.System); p.system().Server != nil {
		server := cmp.Or(names.PublicURL(address), "the server of "+p.System)
		servers[server] = append(servers[server], "memory")
	}
	return servers
}

// notice says on one line which provider the plan has, and where it sends a person's own text.
func (p *Plan) notice() string {
	choice, servers := fmt.Sprintf("Provider: %s, because %s.", p.Provider, p.Why), p.servers()
	switch {
	case !p.Private:
		return choice
	case len(servers) == 0 && p.staysLocal:
		return "Provider: local. Your text stays on this machine, because " + p.Why + "."
	case len(servers) == 0:
		return "Provider: local. Your text stays on this machine."
	}
	var places []string
	for _, server := range slices.Sorted(maps.Keys(servers)) {
		places = append(places, fmt.Sprintf("%s (%s)", server, strings.Join(servers[server], ", ")))
	}
	return choice + " Your text is sent to " + strings.Join(places, " and ") + "."
}

package bert

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/evimem-go/evimem/internal/fetch"
)

// A model's files.
const (
	configFile          = "config.json"
	weightsFile         = "model.safetensors"
	tokenizerFile       = "tokenizer.json"
	tokenizerConfigFile = "tokenizer_config.json"
	wordsFile           = "vocab.txt"
	piecesFile          = "vocab.json"
	mergesFile          = "merges.txt"
	modulesFile         = "modules.json"
	sentenceFile        = "sentence_bert_config.json"
	poolingFile         = "1_Pooling/config.json"
	promptsFile         = "config_sentence_transformers.json"
	manifestFile        = "manifest.json"
	preparedSuffix      = ".prepared"
)

var hubName = regexp.MustCompile(`^(\w[\w.-]*/)?\w[\w.-]*$`)

// A folder holds a model's files.
type folder struct {
	dir      string
	manifest manifest // nil for a folder of the user's
}

// locate finds a model. A folder that exists wins over a hub name.
func locate(ctx context.Context, nameOrFolder string, opts Options) (folder, error) {
	if info, err := os.Stat(nameOrFolder); err == nil && info.IsDir() {
		dir, err := filepath.Abs(nameOrFolder)
		return folder{dir: dir}, err
	}
	if !hubName.MatchString(nameOrFolder) {
		return folder{}, fmt.Errorf("%w: neither a folder nor a hub name such as %s", ErrUnavailable, DefaultEmbedder)
	}
	return openCached(ctx, nameOrFolder, opts)
}

func (f folder) path(file string) string { return filepath.Join(f.dir, filepath.FromSlash(file)) }

// read returns a text file's content, or nil if there is no such file.
func (f folder) read(file string) ([]byte, error) {
	data, err := os.ReadFile(f.path(file))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if bytes.HasPrefix(data, []byte("\xff\xfe")) || bytes.HasPrefix(data, []byte("\xfe\xff")) {
		return nil, fmt.Errorf("%s is in UTF-16: save it as UTF-8", file)
	}
	return bytes.TrimPrefix(data, []byte("\ufeff")), err
}

// readJSON leaves v alone if there is no such file.
func (f folder) readJSON(file string, v any) error {
	data, err := f.read(file)
	if data == nil || err != nil {
		return err
	}
	if err := json.Unmarshal(data, v); err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	return nil
}

func (f folder) config() (config, error) {
	data, err := f.read(configFile)
	if err != nil {
		return config{}, err
	}
	if data == nil {
		return config{}, fmt.Errorf("%w: the folder has no %s", ErrUnavailable, configFile)
	}
	c, err := parseConfig(data)
	if err != nil {
		return c, fmt.Errorf("%s: %w", configFile, err)
	}
	return c, nil
}

// A digest recognises a file's content. A CRC is enough against accidents, and
// is quick to take.
type digest struct {
	Size int64  `json:"size"`
	CRC  uint32 `json:"crc32"`
}

func digestOf(path string) (digest, error) {
	file, err := os.Open(path)
	if err != nil {
		return digest{}, err
	}
	defer func() { _ = file.Close() }()
	crc := crc32.NewIEEE()
	size, err := io.Copy(crc, file)
	return digest{size, crc.Sum32()}, err
}

// damaged reports whether a downloaded file has changed on disk.
func (f folder) damaged(file string) bool {
	if f.manifest == nil {
		return false
	}
	got, err := digestOf(f.path(file))
	return err != nil || got != f.manifest[file]
}

// blameDamage returns an error about the weights as it is, unless they have changed
// since their download. It then deletes them, and says that instead.
func (f folder) blameDamage(cause error) error {
	if cause == nil || !f.damaged(weightsFile) {
		return cause
	}
	if err := os.Remove(f.path(weightsFile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("the cached weights are damaged: %w", err)
	}
	return fmt.Errorf("%s was damaged and is now deleted: run again to download it", f.path(weightsFile))
}

// defaultEmbedderWeights lets a copy of the default embedder keep its name, and
// so its prefixes, whatever its folder is called.
var defaultEmbedderWeights = digest{Size: 133466304, CRC: 0x8555a667}

// name identifies a folder of the user's. It ends in a fingerprint that changes
// with any file that affects the model's results.
func (f folder) name() (name string, weights digest, _ error) {
	name = filepath.Base(f.dir)
	if parent := filepath.Dir(f.dir); filepath.Base(parent) == "snapshots" {
		name = filepath.Base(filepath.Dir(parent)) // Hugging Face's cache names a snapshot by its commit
	}
	sum := sha256.New()
	for _, file := range []string{
		weightsFile, configFile, tokenizerFile, tokenizerConfigFile, wordsFile,
		piecesFile, mergesFile, sentenceFile, poolingFile, promptsFile,
	} {
		d, err := digestOf(f.path(file))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", weights, err
		}
		if file == weightsFile {
			weights = d
		}
		fmt.Fprintln(sum, d.Size, d.CRC)
	}
	if weights == defaultEmbedderWeights {
		name = DefaultEmbedder
	}
	return fmt.Sprintf("%s#%.6x", name, sum.Sum(nil)), weights, nil
}

// A pin fixes the files with which this project's figures were measured, so
// that a new upload by their owner changes nothing.
type pin struct {
	revision string
	sha256   map[string]string // by file; no other file is fetched
}

var pinned = map[string]pin{
	DefaultEmbedder: {"ffb93f3bd4047442299a41ebb6fa998a38507c52", map[string]string{
		poolingFile:         "987f7a67a38fa564c849bb5d277c52ab9088a84368fc0be31a354125aebb12a0",
		configFile:          "5dfb0363cd0243be179c03bcaafd1542d0fbb95e8cbcf575fff3e229342adc2f",
		weightsFile:         "45bfa60070649aae2244fbc9d508537779b93b6f353c17b0f95ceccb1c5116c1",
		modulesFile:         "c6e29747481e8b5dd2b58401966aeac910de39092f90cda9a704b1545f902b04",
		sentenceFile:        "948201d8329907aae938fa62f9ceeed53f5694dacc2b87b9f3b78b37ee986529",
		tokenizerFile:       "d241a60d5e8f04cc1b2b3e9ef7a4921b27bf526d9f6050ab90f9267a1f9e5c66",
		tokenizerConfigFile: "ae83fa6ca0333117ff12606020af925d648667ef70d92ff7f27d781ba0ca4544",
	}},
	DefaultReranker: {"233902d25c440f23af6f7d6e94d2946bac0bee0a", map[string]string{
		configFile:          "380e02c93f431831be65d99a4e7e5f67c133985bf2e77d9d4eba46847190bacc",
		weightsFile:         "821d1aa69520101d6e0737f78a042ae25b19e5cb9160701909d10434f4aeb0ae",
		tokenizerFile:       "d241a60d5e8f04cc1b2b3e9ef7a4921b27bf526d9f6050ab90f9267a1f9e5c66",
		tokenizerConfigFile: "a5c2e5a7b1a29a0702cd28c08a399b5ecc110c263009d17f7e3b415f25905fd8",
	}},
	DefaultReader: {"adc3b06f79f797d1c575d5479d6f5efe54a9e3b4", map[string]string{
		configFile:          "64fa58495a722d57609c22f199824bfe98c19be068136a70c268214a08cb8060",
		mergesFile:          "1ce1664773c50f3e0cc8842619a93edc4624525b728b188a9e0be33b7726adc5",
		weightsFile:         "ac5db66fdcfecb400345d09787b71009d60805ef9883451071669cf951b5e2c7",
		tokenizerConfigFile: "7a33226d4265e3989cc6341666af179d0cc710136f4059aae0dd8c0797cba556",
		piecesFile:          "06b4d46c8e752d410213d9548eb27a54db70fda0319b6271fb8d59dead5e1cab",
	}},
	DefaultChecker: {"7bcac572ce56db69c1ea7c8af255c5d7c9672fc2", map[string]string{
		configFile:          "7c1853dbfa0e4aac093eb109a358b6ab25fe86b7c15185a91322f0ed26f0f940",
		weightsFile:         "1dfb70afdcedceb9f9fae2f9b68e004ad934361fb35b9b2bd50b45ea90790fc8",
		tokenizerFile:       "fe2ebbbbde2985be723e0ce18217853e4020c5e9d35bd07be2c27ab9d3ead57a",
		tokenizerConfigFile: "4c55124402e4ce48c7125d04b9af152a125eda9e7c80829f8f99f2ec69f3f68d",
	}},
	MultilingualEmbedder: {"d6cffd338414d6a1c1f5decfad5fec62eebc90d5", map[string]string{
		poolingFile:         "7fae3727656cff4a760964a58f1e4b31695c97c75d2e26346df32a87d494bbca",
		configFile:          "aa3b6a5d1d6efeacdb844fb8ba773556463af2195003ad5e70a6f014d11be9cf",
		weightsFile:         "ae6f20cc5dc433041118c900b652d87532e1335dade78c37765f0b94d1161283",
		modulesFile:         "21ddb3037a55ebf4549eb5c1dc44c3f28f10b56ec7f1335c92fd90e5b30d88ac",
		sentenceFile:        "ed20daeb5b882c3e1f116ce7b3d53e6643d11063aa9baaa31f5ae91770cfad8f",
		tokenizerFile:       "7fc9e475f2ac473f070052d92b0c46ec2b91d9cd672935feb6fd837a65d33f78",
		tokenizerConfigFile: "740c9d63e16f34a7915b4c2be299db105d1fd2e6753f2a981769a353f8902280",
	}},
	MultilingualReranker: {"1427fd652930e4ba29e8149678df786c240d8825", map[string]string{
		configFile:          "cc2cfe51aa3fd759d21d21acf5dfd6994aa67a3c9210636d22e143699d336c77",
		weightsFile:         "5daeca2481a76b5976a2bdc32f0a78532b6716da4f8cd3ff59460ef8d2f359b4",
		tokenizerFile:       "62c24cdc13d4c9952d63718d6c9fa4c287974249e16b7ade6d5a85e7bbb75626",
		tokenizerConfigFile: "e7fbfbfa6347b4e414c1cee50d142e2c2f9a895dad68b068ae83a8b564c3837e",
	}},
}

// A manifest lists a downloaded model's files. It is written last, so a model
// that has one is complete, and the files that it omits do not exist.
type manifest map[string]digest

// openCached returns the cached copy of a hub model, downloading what is missing or damaged.
func openCached(ctx context.Context, name string, opts Options) (folder, error) {
	cache, err := fetch.CacheDir()
	if cache = cmp.Or(opts.CacheDir, cache); cache == "" {
		return folder{}, fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	f := folder{dir: filepath.Join(cache, "models", strings.ReplaceAll(name, "/", "--"))}
	if _, whole := f.readManifest(); whole {
		return f, nil
	}
	if opts.Offline || fetch.HubOffline() {
		return f, fmt.Errorf("%w: no whole copy is in %s, and downloads are off", ErrUnavailable, f.dir)
	}
	unlock, err := fetch.Lock(ctx, f.path(manifestFile), name, opts.Progress)
	if err != nil {
		return f, cmp.Or(ctx.Err(), fmt.Errorf("%w: %w", ErrUnavailable, err))
	}
	defer unlock()

	damaged, whole := f.readManifest() // the lock's last holder may have done the work
	if whole {
		return f, nil
	}
	for _, file := range damaged {
		_ = os.Remove(f.path(file)) // if it stays, it fails to parse
	}
	f.manifest = manifest{}
	if err := (download{f, name, opts}).all(ctx); err != nil {
		return f, cmp.Or(ctx.Err(), err)
	}
	return f, nil
}

// readManifest also lists the files that differ from it. Of the weights it
// checks only the size: their content is checked when they are converted.
func (f *folder) readManifest() (damaged []string, whole bool) {
	f.manifest = nil
	if f.readJSON(manifestFile, &f.manifest) != nil || f.manifest[weightsFile].Size == 0 {
		return nil, false
	}
	for file, want := range f.manifest {
		if info, err := os.Stat(f.path(file)); err != nil || info.Size() != want.Size || file != weightsFile && f.damaged(file) {
			damaged = append(damaged, file)
		}
	}
	return damaged, damaged == nil
}

// A download fills a folder and its manifest.
type download struct {
	folder
	name string
	opts Options
}

func (d download) all(ctx context.Context) error {
	if err := d.need(ctx, configFile); fetch.Refused(err, http.StatusNotFound, http.StatusUnauthorized, http.StatusForbidden) {
		return fmt.Errorf("%w (it is not a folder either; a private model needs HF_TOKEN)", err)
	} else if err != nil {
		return err
	}
	// Refuse an unsupported model before fetching its weights.
	if _, err := d.config(); err != nil {
		return err
	}
	pin, isPinned := pinned[d.name]
	for _, file := range []string{tokenizerFile, tokenizerConfigFile, modulesFile, wordsFile, piecesFile, mergesFile, sentenceFile, poolingFile, promptsFile} {
		if isPinned && pin.sha256[file] == "" || d.superfluous(file) {
			continue
		}
		if err := d.need(ctx, file); err != nil && (isPinned || !fetch.Refused(err, http.StatusNotFound)) {
			return err
		}
	}
	if err := d.need(ctx, weightsFile); err != nil {
		return err
	}
	data, _ := json.MarshalIndent(d.manifest, "", "  ") // it holds only numbers
	// A reader that sees half of this finds it unreadable, and waits for the lock.
	return os.WriteFile(d.path(manifestFile), data, 0o644)
}

// superfluous reports whether the files fetched so far show that another is of no use.
func (d download) superfluous(file string) bool {
	_, hasTokenizer := d.manifest[tokenizerFile]
	_, hasModules := d.manifest[modulesFile]
	return hasTokenizer && (file == wordsFile || file == piecesFile || file == mergesFile) ||
		!hasModules && (file == sentenceFile || file == poolingFile || file == promptsFile)
}

func (d download) need(ctx context.Context, file string) error {
	stall, _ := strconv.Atoi(os.Getenv("HF_HUB_DOWNLOAD_TIMEOUT")) // unset or unreadable leaves the default
	pin := pinned[d.name]
	request := fetch.Request{
		SHA256:   pin.sha256[file],
		Path:     d.path(file),
		Progress: d.opts.Progress,
		Label:    d.name + "/" + file,
		Token:    strings.TrimSpace(os.Getenv("HF_TOKEN")),
		Stall:    time.Duration(stall) * time.Second,
	}
	if file == weightsFile {
		request.Label = d.name
	}
	err := fetch.FromHub(ctx, fetch.HubFile{Endpoint: d.opts.Endpoint, Repository: d.name, Revision: pin.revision, Name: file}, request)
	if err == nil && filepath.Ext(file) == ".json" {
		// A proxy or a sign-in page may have answered in the hub's place.
		if data, _ := d.read(file); !json.Valid(data) {
			_ = os.Remove(d.path(file))
			err = fmt.Errorf("the hub's %s is not JSON", file)
		}
	}
	if err == nil {
		d.manifest[file], err = digestOf(d.path(file))
	}
	if err != nil {
		delete(d.manifest, file)
		return fmt.Errorf("%w: %w", ErrUnavailable, err)
	}
	return nil
}

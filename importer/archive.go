package importer

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/evimem-go/evimem/internal/names"
)

const (
	// maxNesting allows a zip in a zip in a folder, which some exports are.
	maxNesting = 3
	// maxRatio is how much a large entry may shrink. Chats shrink about tenfold.
	maxRatio   = 250
	largeEntry = 64 << 20
)

// An entry is a file in a zip or a folder.
type entry struct {
	name         string
	size, packed uint64
	open         opener
	isExport     bool    // it has the name of an export's messages
	slackLists   []entry // to be read first, if it is the first day of a workspace
}

// streamedZip spools a zip that is no file of its own, since its index is at its end.
func (f *file) streamedZip(r io.Reader) error {
	return f.spooled(r, func(at io.ReaderAt) error {
		size, err := io.Copy(io.Discard, io.NewSectionReader(at, 0, math.MaxInt64))
		if f.left -= size; err != nil {
			return err
		}
		return f.zip(at, size)
	})
}

func (f *file) zip(r io.ReaderAt, size int64) error {
	archive, err := zip.NewReader(r, size)
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return fmt.Errorf("the zip is damaged or was not downloaded to its end: %w", err)
	}
	var entries []entry
	for _, z := range archive.File {
		if z.Name == "[Content_Types].xml" || z.Name == "META-INF/manifest.xml" {
			return fmt.Errorf("%w: this is a spreadsheet or an office document: save it as CSV first", ErrFormat)
		}
		e := entry{name: strings.ReplaceAll(z.Name, `\`, "/"), size: z.UncompressedSize64, packed: z.CompressedSize64, open: z.Open}
		if encrypted := z.Flags&1 != 0; encrypted {
			e.open = func() (io.ReadCloser, error) { return nil, errors.New("it needs a password: unpack the zip first") }
		}
		entries = append(entries, e)
	}
	return f.entries(entries)
}

func (f *file) directory(folder fs.FS) error {
	var entries []entry
	err := fs.WalkDir(folder, ".", func(name string, d fs.DirEntry, err error) error {
		switch {
		case len(entries) > maxEntries:
			return fs.SkipAll
		case err == nil && d.IsDir() && hidden.MatchString(name):
			return fs.SkipDir
		case err != nil || !d.Type().IsRegular():
			return err
		}
		info, err := d.Info()
		if err == nil {
			size := uint64(info.Size())
			entries = append(entries, entry{name: name, size: size, packed: size, open: func() (io.ReadCloser, error) { return folder.Open(name) }})
		}
		return err
	})
	if err != nil {
		return err
	}
	return f.entries(entries)
}

var (
	hidden   = regexp.MustCompile(`(^|/)(__MACOSX|\.[^./])`)
	textName = regexp.MustCompile(`(?i)(\.(jsonl?|ndjson|[ct]sv|txt|md|markdown|zip)(\.gz)?|(^|/)message(s|_1)\.html)$`)
	// exportName matches the files in which exports keep their messages.
	exportName = regexp.MustCompile(`(?i)(^|/)(conversations([-_ ]?\d+)?\.json|conversations[^/]*\.zip|message_\d+\.json|message(s|_1)\.html|` +
		`memories\.jsonl\.gz|(rollout-[^/]*)?[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}\.jsonl)$`)
	whatsAppName = regexp.MustCompile(`(?i)(^|/)(_chat[ \d]*|[^/]*whatsapp[^/]*)\.txt$`)
	// Slack's name is a common one, so it counts only below one of its lists.
	slackDay = regexp.MustCompile(`(^|/)\d{4}-\d\d-\d\d\.json$`)
	// mayBeExport matches the exports that only their content shows, such as Telegram's and Discord's.
	mayBeExport = regexp.MustCompile(`(?i)\.(json|zip)(\.gz)?$`)
	// Exports keep attachments in these places. Some have common names, which count only near an export.
	uploads     = regexp.MustCompile(`\.json_Files/|__uploads/`)
	filesFolder = regexp.MustCompile(`(^|/)files/`)
	chatGPTFile = regexp.MustCompile(`(^|/)file[-_][^/]*$`)
	mediaFile   = regexp.MustCompile(`(^|/)(attachments|assets|media|tool-results)/[^/]*$`)
	// attachedName matches "a.zip (file attached)" and "<attached: a.zip>" in any language.
	attachedName = regexp.MustCompile(`([^:：\p{Cf}]+\.\w+)\p{Cf}? ?[(<>]`)
)

// besideFiles are the messages of Telegram and Messenger, whose attachments lie in a filesFolder below them.
var besideFiles = []string{"result.json", "messages.html", "message_1.json", "message_1.html"}

// above returns the nearest folder around a file that passes a test. A folder ends in a slash, but the top one is "".
func above(name string, passes func(folder string) bool) (folder string, found bool) {
	for folder = name; folder != "" && !found; found = passes(folder) {
		folder, _ = path.Split(folder[:len(folder)-1])
	}
	return folder, found
}

// choose keeps the entries worth reading, by name. An export also holds account data and attachments, which
// can be text too and lie anywhere. So once a file has an export's name, nothing but exports is read.
func (f *file) choose(entries []entry) []entry {
	slices.SortStableFunc(entries, func(a, b entry) int { return strings.Compare(a.name, b.name) })
	byName := lo.KeyBy(entries, func(e entry) string { return e.name })
	held := func(folder string, names []string) []entry {
		return lo.FilterMap(names, func(name string, _ int) (entry, bool) { e, ok := byName[folder+name]; return e, ok })
	}
	holding := func(names ...string) func(string) bool {
		return func(folder string) bool { return len(held(folder, names)) > 0 }
	}
	workspaces := map[string]bool{}
	for i, e := range entries {
		workspace, listed := above(e.name, holding("users.json", "channels.json"))
		isDay := listed && slackDay.MatchString(e.name)
		if isDay && !workspaces[workspace] {
			entries[i].slackLists, workspaces[workspace] = held(workspace, slackLists), true
		}
		entries[i].isExport = isDay || exportName.MatchString(e.name) || whatsAppName.MatchString(e.name) && !f.isNote(e)
		f.onlyExports = f.onlyExports || entries[i].isExport
	}
	return slices.DeleteFunc(entries, func(e entry) bool {
		_, inFiles := above(e.name, func(folder string) bool {
			return filesFolder.MatchString(e.name[len(folder):]) && holding(besideFiles...)(folder)
		})
		switch {
		case inFiles || uploads.MatchString(e.name) || f.onlyExports && chatGPTFile.MatchString(e.name):
			f.inner(e).skip(skipAttachment, 0)
		case strings.EqualFold(path.Ext(e.name), ".html"):
			f.inner(e).skip(skipWebPage, 0)
		case f.onlyExports && !e.isExport && (!mayBeExport.MatchString(e.name) || mediaFile.MatchString(e.name)):
			f.inner(e).skip(skipOther, 0)
		default:
			return false
		}
		return true
	})
}

// isNote tells a note about WhatsApp from a chat, by how it starts.
func (f *file) isNote(e entry) bool {
	head, err := (&file{job: &job{opts: f.opts, left: f.left}, open: e.open}).head()
	return err == nil && !hasWhatsAppMessage(string(head)) && f.inner(e).isPlainNote(string(head))
}

// attachments returns the names of the files that WhatsApp chats say were sent in them.
// Those lie right beside the chat, where nothing else tells them from other exports.
func (f *file) attachments(entries []entry) (map[string]bool, error) {
	attached, scan := map[string]bool{}, &job{opts: f.opts, left: f.left}
	for _, e := range entries {
		if len(entries) == 1 || !whatsAppName.MatchString(e.name) {
			continue
		}
		folder, base := path.Split(e.name)
		chat := &file{job: scan, open: e.open}
		chat.eachLine(func(line string, _ int) {
			for _, m := range attachedName.FindAllStringSubmatch(line, -1) {
				if name := names.Canonical(m[1]); name != names.Canonical(base) {
					attached[folder+name] = true
				}
			}
		})
		if scan.left -= chat.size; scan.err != nil {
			return nil, fmt.Errorf("%.100q: %w", e.name, scan.err)
		}
	}
	return attached, nil
}

// entries reads what lies in the zip or folder f.
func (f *file) entries(entries []entry) error {
	f.listed += len(entries)
	switch {
	case f.listed > maxEntries:
		return fmt.Errorf("%w of %d files", ErrLimit, maxEntries)
	case len(f.inside) >= maxNesting:
		return fmt.Errorf("%w of %d zips inside one another", ErrLimit, maxNesting)
	}
	entries = slices.DeleteFunc(entries, func(e entry) bool {
		return hidden.MatchString(e.name) || !textName.MatchString(e.name)
	})
	if len(entries) == 0 {
		return fmt.Errorf("%w: it holds no .json, .jsonl, .csv, .txt or .md file", ErrFormat)
	}
	entries = f.choose(entries)
	left := uint64(max(f.left, 0))
	for _, e := range entries {
		if f.inner(e).onlyExports {
			continue // its size is no fault unless it is an export
		} else if e.size > left {
			return errTooMuch
		}
		if left -= e.size; e.size > largeEntry && e.size/maxRatio > e.packed {
			return fmt.Errorf("%.100q: its compression is %w of %d to 1: if it is a real chat, unpack the zip first", e.name, ErrLimit, maxRatio)
		}
	}
	attached, err := f.attachments(entries)
	if err != nil {
		return err
	}
	// Notes wait, as they may be no more than a chat's attachments.
	var notes []entry
	chats := 0
	for _, e := range entries {
		for _, list := range e.slackLists {
			if err := f.learnSlackNames(list); err != nil {
				return fmt.Errorf("%.100q: %w", list.name, err)
			}
		}
		// A coding agent leaves logs in which nothing was said.
		optional, before := len(entries) > 1 && (!e.isExport || strings.HasSuffix(e.name, ".jsonl")), f.kept
		inner, counted := f.inner(e), f.messageCount
		if folder, base := path.Split(e.name); attached[folder+names.Canonical(base)] {
			inner.skip(skipAttachment, 0)
			continue
		}
		inner.deferNotes = true
		switch err := inner.read(int64(e.size)); {
		case errors.Is(err, errNotes):
			notes = append(notes, e)
		case err != nil && inner.onlyExports && f.messageCount == counted && chatName(inner.name) == "": // nothing showed it to be an export
			f.err = nil
			inner.skip(skipOther, 0)
		case optional && errors.Is(err, ErrFormat):
			inner.skip(skipFile, 0)
		case err != nil:
			f.onlyExports = false // so that a folder around f fails too
			return fmt.Errorf("%.100q: %w", e.name, err)
		case f.kept > before:
			chats++
		}
	}
	for _, e := range notes {
		if f.onlyExports || f.fromApp || chats >= len(notes) {
			f.inner(e).skip(skipNotes, 0)
		} else if err := f.inner(e).read(int64(e.size)); err != nil {
			return fmt.Errorf("%.100q: %w", e.name, err)
		}
	}
	return nil
}

// inner is the file of an entry of f.
func (f *file) inner(e entry) *file {
	inner := &file{job: f.job, name: path.Base(e.name), inside: append(slices.Clip(f.inside), e.name), open: e.open}
	inner.onlyExports = f.onlyExports && !e.isExport
	if f.name != "" || strings.Contains(e.name, "/") {
		inner.folder = strings.TrimSuffix(path.Base(path.Dir(f.name+"/"+e.name)), ".zip")
	}
	if unnamed.MatchString(inner.name) && inner.folder != "" {
		inner.name = inner.folder + ".txt" // on iOS the zip, or its folder, bears the chat's name
	}
	return inner
}

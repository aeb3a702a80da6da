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
	uploads  = regexp.MustCompile(`\.json_Files/|__uploads/`) // of Discord and Slack
	// exportName matches the files in which exports keep their messages.
	exportName = regexp.MustCompile(`(?i)(^|/)(conversations([-_ ]?\d+)?\.json|conversations[^/]*\.zip|message_\d+\.json|message(s|_1)\.html|` +
		`memories\.jsonl\.gz|(rollout-[^/]*)?` + uuid + `\.jsonl)$`)
	whatsAppName = regexp.MustCompile(`(?i)(^|/)(_chat[ \d]*|[^/]*whatsapp[^/]*)\.txt$`)
	// Slack's name is a common one, so it counts only below one of its lists.
	slackDay = regexp.MustCompile(`(^|/)\d{4}-\d\d-\d\d\.json$`)
	// exportFolders matches the folders between an export's top and its messages.
	exportFolders = regexp.MustCompile(`(?i)/((your_\w*activity\w*/)?(messages/)?(inbox|\w+_(threads|requests|cutover))/[^/]+|user online activity)/$|(/projects)/[^/]+/$`)
	// attachmentPath matches where exports keep attachments, from the folder of their messages.
	attachmentPath = regexp.MustCompile(`^((chats/[^/]+/)?files/|file[-_]|memory/|` + uuid + `/)`)
	// attachedName matches "a.zip (file attached)" and "<attached: a.zip>" in any language.
	attachedName = regexp.MustCompile(`([^:：\p{Cf}]+\.\w+)\p{Cf}? ?[(<>]`)
	// lastPlace matches a file's name, and its folder if that only holds what belongs to the one above.
	lastPlace = regexp.MustCompile(`(?i)(\b(files|media|attachments)/)?[^/]*$`)
)

const (
	uuid         = `[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}`
	telegramName = "result.json" // too common a name to make a folder an export
)

// accountFiles lie at the top of an export.
var accountFiles = []string{"user.json", "users.json", "memories.json", "settings.json", "history.jsonl"}

// above returns the nearest folder around a file that passes a test. A folder ends in a slash, but the top one is "".
func above(name string, passes func(folder string) bool) (folder string, found bool) {
	for folder = name; folder != "" && !found; found = passes(folder) {
		folder, _ = path.Split(folder[:len(folder)-1])
	}
	return folder, found
}

// choose keeps the entries worth reading, by name. An export also holds account data and attachments,
// which can be text too, so in a folder that is plainly an export's only the messages are read.
func (f *file) choose(entries []entry) []entry {
	slices.SortStableFunc(entries, func(a, b entry) int { return strings.Compare(a.name, b.name) })
	byName := lo.KeyBy(entries, func(e entry) string { return e.name })
	held := func(folder string, names []string) []entry {
		return lo.FilterMap(names, func(name string, _ int) (entry, bool) { e, ok := byName[folder+name]; return e, ok })
	}
	holding := func(names ...string) func(string) bool {
		return func(folder string) bool { return len(held(folder, names)) > 0 }
	}
	tops, withMessages, workspaces := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for i, e := range entries {
		folder, base := path.Split(e.name)
		top, isTop := folder, f.isZip && folder == "" && chatName(base) == ""
		switch slack, listed := above(e.name, holding("users.json", "channels.json")); {
		case listed && slackDay.MatchString(base):
			if top, isTop = slack, true; !workspaces[top] {
				entries[i].slackLists, workspaces[top] = held(top, slackLists), true
			}
		case whatsAppName.MatchString(base):
			inner := f.inner(e)
			isTop = isTop || chatName(inner.name) != "" && chatName(inner.name) == chatName(inner.folder)
		case exportName.MatchString(base):
			withMessages[folder] = true
			whole := "/" + f.name + "/" + folder // f may itself be one of the exportFolders
			if account, found := above(e.name, holding(accountFiles...)); found {
				top, isTop = account, true
			} else if cut := len(whole) - len(exportFolders.ReplaceAllString(whole, "$6/")); cut > 0 {
				top, isTop = folder[:max(0, len(folder)-cut)], true
			}
		default:
			withMessages[folder] = withMessages[folder] || base == telegramName
			continue
		}
		entries[i].isExport, tops[top] = true, tops[top] || isTop
	}
	return slices.DeleteFunc(entries, func(e entry) bool {
		_, unread := above(e.name, func(folder string) bool {
			rest := e.name[len(folder):]
			return tops[folder] && !e.isExport && rest != telegramName || withMessages[folder] && attachmentPath.MatchString(rest)
		})
		if unread {
			f.inner(e).skip(skipAttachment, 0)
		} else if unread = strings.EqualFold(path.Ext(e.name), ".html"); unread {
			f.inner(e).skip(skipWebPage, 0)
		}
		return unread
	})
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
		return hidden.MatchString(e.name) || !textName.MatchString(e.name) || uploads.MatchString(e.name)
	})
	if len(entries) == 0 {
		return fmt.Errorf("%w: it holds no .json, .jsonl, .csv, .txt or .md file", ErrFormat)
	}
	entries = f.choose(entries)
	left := uint64(max(f.left, 0))
	for _, e := range entries {
		if e.size > left {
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
	lead := map[string]int{} // of notes over chats, in a whole zip or in one folder
	place := func(e entry) string { return lo.Ternary(f.isZip, "", lastPlace.ReplaceAllString(e.name, "")) }
	for _, e := range entries {
		for _, list := range e.slackLists {
			if err := f.learnSlackNames(list); err != nil {
				return fmt.Errorf("%.100q: %w", list.name, err)
			}
		}
		// A coding agent leaves logs in which nothing was said.
		optional, before := len(entries) > 1 && (!e.isExport || strings.HasSuffix(e.name, ".jsonl")), f.kept
		inner := f.inner(e)
		if folder, base := path.Split(e.name); attached[folder+names.Canonical(base)] {
			inner.skip(skipAttachment, 0)
			continue
		}
		inner.deferNotes = true
		switch err := inner.read(int64(e.size)); {
		case errors.Is(err, errNotes):
			notes = append(notes, e)
			lead[place(e)]++
		case optional && errors.Is(err, ErrFormat):
			inner.skip(skipFile, 0)
		case err != nil:
			return fmt.Errorf("%.100q: %w", e.name, err)
		case !f.isZip && (e.isExport || inner.isZip): // its attachments are known
		case inner.fromApp:
			lead[place(e)] -= len(entries)
		case f.kept > before:
			lead[place(e)]--
		}
	}
	for _, e := range notes {
		if lead[place(e)] <= 0 {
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
	if f.name != "" || strings.Contains(e.name, "/") {
		inner.folder = strings.TrimSuffix(path.Base(path.Dir(f.name+"/"+e.name)), ".zip")
	}
	if unnamed.MatchString(inner.name) && inner.folder != "" {
		inner.name = inner.folder + ".txt" // on iOS the zip, or its folder, bears the chat's name
	}
	return inner
}

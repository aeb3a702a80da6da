package importer

import (
	"archive/zip"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"path"
	"regexp"
	"slices"
	"strings"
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
		e := entry{strings.ReplaceAll(z.Name, `\`, "/"), z.UncompressedSize64, z.CompressedSize64, z.Open}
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
			entries = append(entries, entry{name, size, size, func() (io.ReadCloser, error) { return folder.Open(name) }})
		}
		return err
	})
	if err != nil {
		return err
	}
	return f.entries(entries)
}

var (
	hidden = regexp.MustCompile(`(^|/)(__MACOSX|\.[^./])`)
	// An export also holds account data and attachments, which can be text too.
	// So where it has a file by the name that exports use, only such files are read.
	exportName = regexp.MustCompile(`(?i)(^|/)(conversations([-_ ]?\d+)?\.json|_chat[ \d]*\.txt|[^/]*whatsapp[^/]*\.txt|conversations[^/]*\.zip|` +
		`message_\d+\.json|memories\.jsonl\.gz|(rollout-[^/]*)?[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}\.jsonl)$`)
	// Slack's and Telegram's names are common ones, so they count only beside another.
	slackDay           = regexp.MustCompile(`(^|/)\d{4}-\d\d-\d\d\.json$`)
	telegramAttachment = regexp.MustCompile(`(^|/)files/`)
	discordAttachment  = regexp.MustCompile(`\.json_Files/`)
	textName           = regexp.MustCompile(`(?i)\.(jsonl?|ndjson|[ct]sv|txt|md|markdown|zip)(\.gz)?$`)
)

// choose keeps the entries worth reading, by name, and reports whether they are an export's.
func (j *job) choose(entries []entry) (chosen []entry, isExport bool, err error) {
	matching := func(pattern *regexp.Regexp) []entry {
		return slices.DeleteFunc(slices.Clone(entries), func(e entry) bool { return !pattern.MatchString(e.name) })
	}
	named := func(name string) int {
		return slices.IndexFunc(entries, func(e entry) bool { return path.Base(e.name) == name })
	}
	telegram, html := named("result.json") >= 0, named("message_1.html") >= 0 || named("messages.html") >= 0
	entries = slices.DeleteFunc(entries, func(e entry) bool {
		return hidden.MatchString(e.name) || !textName.MatchString(e.name) || discordAttachment.MatchString(e.name) || telegram && telegramAttachment.MatchString(e.name)
	})
	slices.SortStableFunc(entries, func(a, b entry) int { return strings.Compare(a.name, b.name) })
	if chosen = matching(slackDay); len(chosen) > 0 && (named("channels.json") >= 0 || named("users.json") >= 0) {
		for _, list := range slackLists {
			if i := named(list); i >= 0 {
				if err := j.learnSlackNames(entries[i]); err != nil {
					return nil, false, fmt.Errorf("%.100q: %w", entries[i].name, err)
				}
			}
		}
		return chosen, true, nil
	}
	if chosen = matching(exportName); len(chosen) > 0 {
		return chosen, true, nil
	} else if html && !telegram {
		return nil, false, errWebPage
	}
	return entries, false, nil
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
	entries, isExport, err := f.choose(entries)
	if err != nil || len(entries) == 0 {
		return cmp.Or(err, fmt.Errorf("%w: it holds no .json, .jsonl, .csv, .txt or .md file", ErrFormat))
	}
	left := uint64(max(f.left, 0))
	for _, e := range entries {
		if e.size > left {
			return errTooMuch
		}
		if left -= e.size; e.size > largeEntry && e.size/maxRatio > e.packed {
			return fmt.Errorf("%.100q: its compression is %w of %d to 1: if it is a real chat, unpack the zip first", e.name, ErrLimit, maxRatio)
		}
	}
	// Notes wait, as they may be no more than a chat's attachments.
	var notes []entry
	chats := 0
	for _, e := range entries {
		// A coding agent leaves logs in which nothing was said.
		optional, before := len(entries) > 1 && (!isExport || strings.HasSuffix(e.name, ".jsonl")), f.kept
		inner := f.inner(e)
		inner.deferNotes = true
		switch err := inner.read(int64(e.size)); {
		case errors.Is(err, errNotes):
			notes = append(notes, e)
		case optional && errors.Is(err, ErrFormat):
			inner.skip(skipFile, 0)
		case err != nil:
			return fmt.Errorf("%.100q: %w", e.name, err)
		case f.kept > before:
			chats++
		}
	}
	for _, e := range notes {
		if isExport || f.fromApp || chats >= len(notes) {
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

package tables

import (
	"cmp"
	"encoding/csv"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/server/jsonc"
)

// The limits on a file of rows.
const (
	MaxRows      = 100_000
	MaxFileBytes = 64 << 20

	// The header is looked for among this many rows that are not empty.
	maxTitleRows = 30
)

// A Row is the cells of one line, in the order of the columns that were asked for.
type Row struct {
	Line  int
	Cells []Cell
}

// A Want is a column to read. Columns that share a Group stand in for each other, so the file needs only one of them.
type Want struct{ Name, Group string }

// Read reads CSV or TSV as a spreadsheet saves it, JSON Lines, or a JSON array.
func Read(content []byte, wanted []Want) ([]Row, error) {
	text, err := decode(content)
	if err != nil {
		return nil, err
	}
	read := readSheet
	if isJSON(text) {
		read = readJSON
	}
	rows, err := read(text, wanted)
	if err == nil && len(rows) == 0 {
		return nil, invalid("It has no rows.")
	}
	return rows, err
}

func decode(content []byte) (string, error) {
	if len(content) > MaxFileBytes {
		return "", invalid("It is over the limit of %d MiB.", MaxFileBytes>>20)
	}
	text, err := jsonc.Decode(content)
	switch {
	case err != nil:
		return "", invalid("It cannot be read as text: %w.", err)
	case strings.Contains(text, "\x00"):
		return "", invalid("It is not text. In the spreadsheet, save it as CSV UTF-8.")
	case !strings.Contains(text, "\n"):
		text = strings.ReplaceAll(text, "\r", "\n") // as Excel ends lines in "CSV (Macintosh)"
	}
	return strings.TrimLeft(text, "\uFEFF"), nil
}

// trim also drops what comes along unseen when text is pasted.
func trim(text string) string {
	return strings.TrimFunc(text, func(r rune) bool { return unicode.IsSpace(r) || r == '\u200B' || r == '\uFEFF' })
}

// Fold spells a column's name so that "User ID", "user-id" and "userId" are the same.
func Fold(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || r == '_' || r == '-' {
			return -1
		}
		return unicode.ToLower(r)
	}, unguard(trim(name)))
}

func unguard(text string) string {
	if rest, isGuarded := strings.CutPrefix(text, "'"); isGuarded && (needsGuard(rest) || isJSONNumber(rest)) {
		return rest
	}
	return text
}

// lacking names the first wanted column that a file does not have, with its stand-ins, or returns "".
func lacking(wanted []Want, has func(Want) bool) string {
	for i, want := range wanted {
		var choices []string
		found := false
		for n, other := range wanted {
			if n == i || (want.Group != "" && other.Group == want.Group) {
				choices, found = append(choices, `"`+show(other.Name)+`"`), found || has(other)
			}
		}
		if !found {
			return strings.Join(choices, " or ")
		}
	}
	return ""
}

// A header is a row that may name the columns.
type header struct {
	names     []string
	separator rune
	line      int
	rest      int // the offset of what follows it
	restLine  int // how many lines come before that
}

func (h header) named() (count int) {
	for _, name := range h.names {
		if trim(name) != "" {
			count++
		}
	}
	return count
}

// find returns where a column is, or -1.
func (h header) find(want Want) int {
	name := Fold(want.Name)
	return slices.IndexFunc(h.names, func(other string) bool { return Fold(other) == name })
}

func (h header) has(want Want) bool { return h.find(want) >= 0 }

// advice explains the likely reason why the header lacks a column, whose name is quoted.
func (h header) advice(quoted string) string {
	name := strings.Trim(quoted, `"`)
	if slices.ContainsFunc(h.names, func(other string) bool { return strings.HasPrefix(Fold(other), Fold(name)+".") }) {
		return " To keep " + quoted + " in one piece, export it with --fields or as JSON Lines."
	} else if strings.Contains(name, ":") {
		return " A type after a colon is string, integer, number, boolean, object or array."
	}
	return ""
}

// headers returns the first rows as each separator would part them.
func headers(text string) (all []header) {
	separators, start := "\t;,", 0
	if match := regexp.MustCompile(`^"?(?i:sep)=([^"\r\n])"?[,;\t]*\r?\n`).FindStringSubmatch(text); match != nil {
		separators, start = match[1], len(match[0])
	}
	for _, separator := range separators {
		reader := newReader(text[start:], separator)
		reader.LazyQuotes = true // a title may hold anything
		for rows, at, lines := 0, 0, 0; rows < maxTitleRows; {
			names, err := reader.Read()
			if err != nil {
				break
			}
			line, _ := reader.FieldPos(0)
			end := start + int(reader.InputOffset())
			at, lines = end, lines+strings.Count(text[at:end], "\n")
			if h := (header{names, separator, line + min(start, 1), end, lines}); h.named() > 0 {
				all, rows = append(all, h), rows+1
			}
		}
	}
	return all
}

func newReader(text string, separator rune) *csv.Reader {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.FieldsPerRecord, reader.TrimLeadingSpace = separator, -1, !unicode.IsSpace(separator)
	return reader
}

// widest returns the first of the rows with the most names.
func widest(rows []header) header {
	if len(rows) == 0 {
		return header{}
	}
	return slices.MaxFunc(rows, func(a, b header) int { return cmp.Compare(a.named(), b.named()) })
}

// Columns returns the likely names of the columns, given the start of a file.
func Columns(start []byte) (names []string) {
	text, err := decode(start)
	if err != nil {
		return nil
	}
	if isJSON(text) {
		return jsonColumns(text)
	}
	for _, name := range widest(headers(text)).names {
		if name = unguard(trim(name)); name != "" {
			names = append(names, name)
		}
	}
	return names
}

// findHeader returns the first row that names the wanted columns, and so the separator.
func findHeader(text string, wanted []Want) (header, error) {
	all := headers(text)
	fitting := slices.DeleteFunc(slices.Clone(all), func(h header) bool { return lacking(wanted, h.has) != "" })
	if len(all) == 0 {
		return header{}, invalid("It has no rows.")
	}
	if len(fitting) == 0 {
		h := widest(all)
		names := lacking(wanted, h.has)
		return header{}, invalid("It has no column %s. Line %d has: %s.%s", names, h.line, mcpclient.Line(strings.Join(h.names, ", "), 400), h.advice(names))
	}
	h := widest(fitting)
	if len(h.names) == 1 && h.separator == '\t' && strings.ContainsAny(text[h.rest:], ",;") && !strings.Contains(text[h.rest:], "\t") {
		h.separator = ',' // one column shows no separator, and "a,b" must not pass for one value unless it is quoted
	}
	seen := map[string]string{}
	for _, name := range h.names {
		folded := Fold(name)
		isWanted := slices.ContainsFunc(wanted, func(want Want) bool { return Fold(want.Name) == folded })
		if first, isRepeated := seen[folded]; isRepeated && folded != "" && (isWanted || trim(first) == trim(name)) {
			return header{}, invalid("Line %d has the column %q twice.", h.line, show(name))
		}
		seen[folded] = name
	}
	return h, nil
}

func readSheet(text string, wanted []Want) ([]Row, error) {
	h, err := findHeader(text, wanted)
	if err != nil {
		return nil, err
	}
	places := make([]int, len(wanted))
	for i, want := range wanted {
		places[i] = h.find(want)
	}
	var rows []Row
	var label string // the first text in the latest row
	isFilled := func(cell string) bool { return trim(cell) != "" }
	reader := newReader(text[h.rest:], h.separator)
	for {
		cells, err := reader.Read()
		if broken, ok := errors.AsType[*csv.ParseError](err); ok {
			return nil, invalid("Line %d has a quotation mark that is not closed or not doubled.", h.restLine+broken.StartLine)
		} else if errors.Is(err, io.EOF) {
			if len(rows) > 1 && slices.Contains([]string{"total", "totals", "grandtotal", "subtotal", "sum"}, Fold(strings.TrimSuffix(label, ":"))) {
				return nil, invalid("Line %d starts with %q, and looks like the sum of the others. Remove it, or move it up if it is a row like them.", rows[len(rows)-1].Line, show(label))
			}
			for column := range wanted {
				findDecimalMark(rows, column, h.separator)
			}
			return rows, nil
		}
		line, _ := reader.FieldPos(0)
		row := Row{Line: h.restLine + line, Cells: make([]Cell, len(places))}
		switch {
		case !slices.ContainsFunc(cells, isFilled):
			continue
		case len(cells) > len(h.names) && slices.ContainsFunc(cells[len(h.names):], isFilled):
			return nil, invalid("Line %d has %d cells, but the header has %d. A cell that holds %q needs quotation marks.", row.Line, len(cells), len(h.names), string(h.separator))
		case slices.EqualFunc(cells, h.names, strings.EqualFold):
			return nil, invalid("Line %d repeats the header.", row.Line)
		case len(rows) == MaxRows:
			return nil, errTooManyRows()
		}
		for i, at := range places {
			if at >= 0 && at < len(cells) {
				row.Cells[i] = Cell{Text: unguard(trim(cells[at]))}
			}
		}
		rows, label = append(rows, row), trim(cells[slices.IndexFunc(cells, isFilled)])
	}
}

func errTooManyRows() error {
	return invalid("It is over the limit of %d rows. Split it into several files.", MaxRows)
}

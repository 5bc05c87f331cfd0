// Package tables moves rows in and out: it writes lists for spreadsheets and
// scripts, reads the files that spreadsheets save, and records how far a run
// over such rows has come.
package tables

import (
	"bufio"
	"encoding/csv"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/tidwall/gjson"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/rawjson"
)

// A Format is a way to write rows.
type Format string

// The formats.
const (
	JSON      Format = "json"
	JSONLines Format = "jsonl"
	CSV       Format = "csv"
	// Excel is CSV after a byte order mark, without which Excel misreads what is not ASCII.
	Excel Format = "excel"
	TSV   Format = "tsv"
	// Aligned is for reading in a terminal. It shortens long values.
	Aligned Format = "table"
)

// Formats returns the name of every format.
func Formats() []string {
	return []string{string(JSON), string(JSONLines), string(CSV), string(Excel), string(TSV), string(Aligned)}
}

// ParseFormat reads a format's name, in any letter case.
func ParseFormat(name string) (Format, error) {
	if lower := strings.ToLower(strings.TrimSpace(name)); slices.Contains(Formats(), lower) {
		return Format(lower), nil
	}
	return "", invalid("There is no format %q. Choose from %s.", show(name), strings.Join(Formats(), ", "))
}

// Write writes rows, each of which is JSON. fields are the dotted names of the
// values to keep, or nil for all. If one is in no row, nothing is written.
func Write(w io.Writer, rows []string, format Format, fields []string) error {
	columns, err := namedColumns(rows, fields)
	if fields == nil && format != JSON && format != JSONLines {
		columns, err = allColumns(rows)
	}
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(w, 64<<10) // it keeps the first error for Flush
	switch {
	case format == JSON:
		writeArray(out, rows, columns)
	case format == JSONLines:
		for _, row := range rows {
			_, _ = out.Write(append(rawjson.Compact([]byte(columns.pick(row))), '\n'))
		}
	case len(columns.names) == 0:
	case format == Aligned:
		aligned := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
		columns.each(rows, func(value gjson.Result) string { return mcpclient.Line(cellText(value), 60) }, func(cells []string) {
			_, _ = io.WriteString(aligned, strings.Join(cells, "\t")+"\n")
		})
		_ = aligned.Flush()
	default:
		sheet := csv.NewWriter(out)
		if format == TSV {
			sheet.Comma = '\t'
		}
		if format == Excel {
			_, _ = out.WriteString("\uFEFF")
		}
		columns.each(rows, guardedText, func(cells []string) { _ = sheet.Write(cells) })
		sheet.Flush()
	}
	return out.Flush()
}

func writeArray(out *bufio.Writer, rows []string, columns *columnSet) {
	// Laid out in parts, a long list is never held a second time.
	const rowsPerPart = 1000
	before, end := "[", "[]\n"
	for part := range slices.Chunk(rows, rowsPerPart) {
		objects := make([]string, len(part))
		for i, row := range part {
			objects[i] = columns.pick(row)
		}
		array := rawjson.Format(rawjson.Array(objects))
		items := strings.TrimSuffix(array[len("["):len(array)-len("]\n")], "\n")
		_, _ = out.WriteString(before)
		_, _ = out.WriteString(items)
		before, end = ",", array[len("[")+len(items):]
	}
	_, _ = out.WriteString(end)
}

// cellText spells numbers as the service did, and objects and arrays as JSON.
func cellText(value gjson.Result) string {
	switch value.Type {
	case gjson.Null:
		return ""
	case gjson.String:
		return value.Str
	case gjson.JSON:
		return string(rawjson.Compact([]byte(value.Raw)))
	default:
		return value.Raw
	}
}

// guardedText puts an apostrophe before text that a spreadsheet would run as a formula.
func guardedText(value gjson.Result) string {
	if value.Type == gjson.String && needsGuard(value.Str) {
		return "'" + value.Str
	}
	return cellText(value)
}

// needsGuard also holds for an apostrophe, so that reading can take exactly one off.
// A negative amount that the service sends as text must still add up, so it has none.
func needsGuard(text string) bool {
	text = strings.TrimLeft(text, " \n")
	return text != "" && strings.IndexByte("=+-@\t\r'", text[0]) >= 0 && !isJSONNumber(text)
}

func invalid(format string, args ...any) error {
	return mcpclient.Errorf(mcpclient.Invalid, format, args...)
}

func show(text string) string { return mcpclient.Line(text, 80) }

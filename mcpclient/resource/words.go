package resource

import (
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"agentstack-sidecar/mcpclient"
)

// Count writes a number of things, such as "1 task" or "1,200 users".
func Count(n int, noun string) string { return english.Plural(n, noun, "") }

// Number writes a whole number with its thousands apart.
func Number(n int) string { return humanize.Comma(int64(n)) }

// FormatMoment writes a time as rows show it. It stays absolute, since a row may
// be on screen for hours.
func FormatMoment(at time.Time) string { return at.UTC().Format("2006-01-02 15:04 UTC") }

// moment puts a record's timestamp in a format. Text that is no timestamp stays as it is.
func moment(r mcpclient.Record, field string, format func(time.Time) string) string {
	if at, err := time.Parse(time.RFC3339, r.Text(field)); err == nil {
		return format(at)
	}
	return r.Text(field)
}

// ShortMoment is [FormatMoment] without the year, where that is plain. It suits the start
// of a description, which a sidebar cuts after some twenty characters.
func ShortMoment(at time.Time) string {
	if time.Until(at).Abs() < 300*24*time.Hour {
		return at.UTC().Format("Jan 2 15:04 UTC")
	}
	return FormatMoment(at)
}

// Money returns an amount with its currency. It keeps the service's digits: the unit is not documented, so nothing is rounded.
func Money(r mcpclient.Record, field string) string {
	return strings.TrimSpace(r.Text(field) + " " + r.Text("currency"))
}

// Join makes a description of those parts that are not empty.
func Join(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), " · ")
}

// Sentences joins those that are not empty, and ends each with a full stop.
func Sentences(all ...string) string {
	var kept []string
	for _, sentence := range all {
		if sentence != "" {
			kept = append(kept, strings.TrimSuffix(sentence, ".")+".")
		}
	}
	return strings.Join(kept, " ")
}

// after puts word before text, unless text is empty.
func after(word, text string) string { return when(text != "", word+" "+text) }

func when(condition bool, text string) string {
	if condition {
		return text
	}
	return ""
}

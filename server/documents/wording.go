package documents

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize/english"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/mcpclient/redact"
)

func pathName(path rawjson.Path) string {
	if len(path) == 0 {
		return "the whole document"
	}
	return mcpclient.Line(path.String(), 120)
}

// pathList names the paths of writes in a sentence.
func pathList(writes []*write) string {
	const most = 12
	var names []string
	for _, w := range writes[:min(len(writes), most)] {
		names = append(names, pathName(w.Path))
	}
	if len(writes) > most {
		names = append(names, fmt.Sprintf("%d more", len(writes)-most))
	}
	return english.WordSeries(names, "and")
}

// dottedPaths lists the paths of writes for a program.
func dottedPaths(writes []*write) (paths []string) {
	for _, w := range writes {
		paths = append(paths, redact.Text(w.Path.String()))
	}
	return paths
}

func countOf(writes []*write) string { return english.Plural(len(writes), "change", "") }

// sentences joins those that are not empty, and ends each with a full stop.
func sentences(all ...string) string {
	var kept []string
	for _, sentence := range all {
		if sentence != "" {
			kept = append(kept, strings.TrimSuffix(sentence, ".")+".")
		}
	}
	return strings.Join(kept, " ")
}

// about fills format with the paths of writes, or gives "" if there are none.
func about(writes []*write, format string) string {
	if len(writes) == 0 {
		return ""
	}
	return fmt.Sprintf(format, pathList(writes))
}

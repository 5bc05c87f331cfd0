package session

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/catalog"
	"agentstack-sidecar/server/wire"
)

// A Source is where a setting's value came from.
type Source string

// The sources, the weakest first.
const (
	FromDefault     Source = "default"
	FromFile        Source = "file"
	FromEnvironment Source = "environment"
	FromSetting     Source = "setting"
	FromFlag        Source = "flag"
)

func (s Source) beats(other Source) bool {
	order := []Source{FromDefault, FromFile, FromEnvironment, FromSetting, FromFlag}
	return slices.Index(order, s) > slices.Index(order, other)
}

// A Layer holds settings from one source as text, by name.
type Layer map[string]string

// ParseLayer reads an editor's settings.
func ParseLayer(settings jsontext.Value) Layer {
	layer := Layer{}
	eachSetting(gjson.ParseBytes(settings), "", func(name, text string, _ int) { layer[name] = text })
	return layer
}

// eachSetting visits the members that have a value, in order. Those of an inner object get its name
// and a dot as a prefix. The prefix that names have in VS Code is dropped.
func eachSetting(object gjson.Result, prefix string, visit func(name, text string, offset int)) {
	for key, value := range object.ForEach {
		switch name := strings.TrimPrefix(prefix+key.Str, wire.SettingsSection+"."); {
		case value.IsObject() && settingNamed(name) == nil:
			eachSetting(value, mcpclient.Line(name, 100)+".", visit)
		case value.Type == gjson.String:
			visit(name, value.Str, key.Index)
		case value.Type != gjson.Null && value.Raw != "[]" && value.Raw != "{}":
			visit(name, value.Raw, key.Index)
		}
	}
}

// An input is what one source says.
type input struct {
	source Source
	values Layer
	// place finishes the sentence "Check", for a name.
	place func(name string) string
}

func (in input) text(name string) string { return strings.TrimSpace(in.values[name]) }

// resolve works out the settings in force. s.mu is held.
func (s *Session) resolve() Settings {
	defaults, environment := Layer{}, Layer{}
	for _, setting := range SettingTable {
		defaults[setting.Name], environment[setting.Name] = setting.Default, s.Getenv(setting.Env)
	}
	values, lines, fileErr := s.file.parse()
	if path := values["caFile"]; path != "" && !filepath.IsAbs(path) {
		values["caFile"] = filepath.Join(filepath.Dir(s.file.path), path)
	}
	file := input{FromFile, values, func(name string) string { return fmt.Sprintf("%s, line %d", s.file.path, lines[name]) }}
	inputs := []input{
		{source: FromDefault, values: defaults},
		file,
		{FromEnvironment, environment, func(name string) string { return settingNamed(name).Env }},
		{FromSetting, s.editor, func(name string) string { return "the setting " + name }},
		{FromFlag, s.Flags, func(name string) string { return "the flag for " + name }},
	}

	now := Settings{Values: Layer{}, Sources: map[string]Source{}}
	for _, setting := range SettingTable {
		now.take(setting, inputs)
		// Reads go on past a broken file, unless it may have sent them elsewhere.
		if fileErr != nil && !setting.Guard && !now.Sources[setting.Name].beats(FromFile) && s.file.mayHold(setting.Name) {
			now.Problem = cmp.Or(now.Problem, invalid("Check %w", fileErr))
		}
	}
	if fileErr != nil {
		now.WriteProblem = invalid("Check %w", fileErr)
	}
	now.checkNames(file)
	now.checkNames(input{FromSetting, s.editor, func(string) string { return "the editor's settings" }})
	if s.Environ != nil {
		now.checkVariables(s.Environ())
	}

	switch keySource := now.Sources["apiKey"]; {
	case now.Sources["profile"].beats(keySource):
		now.APIKey = "" // or the work would be done as another account than the one that was asked for
	case keySource == FromFile:
		now.keyBaseURL = file.text("baseUrl")
	}
	if s.demo != nil {
		now.Demo = *s.demo
	}
	return now
}

func invalid(format string, args ...any) error {
	return mcpclient.Errorf(mcpclient.Invalid, format, args...)
}

// take applies the strongest value of a setting, or every value of a guard.
func (s *Settings) take(setting Setting, inputs []input) {
	given := slices.DeleteFunc(slices.Clone(inputs), func(in input) bool { return in.text(setting.Name) == "" })
	if !setting.Guard && len(given) > 0 {
		given = given[len(given)-1:]
	}
	for _, in := range given {
		if setting.Name == "readOnly" && s.ReadOnly {
			break
		}
		text := in.text(setting.Name)
		s.Values[setting.Name], s.Sources[setting.Name] = text, in.source
		err := setting.apply(s, text)
		if setting.Choices != nil && !slices.Contains(setting.Choices, text) {
			err = fmt.Errorf("%q is not one of %s.", mcpclient.Line(text, 60), strings.Join(setting.Choices, ", "))
		}
		if err != nil {
			s.Problem = cmp.Or(s.Problem, invalid("Check %s: %w", in.place(setting.Name), err))
		}
	}
}

// checkNames looks for misspelt settings. Other unknown names may be a plugin's own, or a newer release's.
func (s *Settings) checkNames(in input) {
	for _, name := range slices.Sorted(maps.Keys(in.values)) {
		if settingNamed(name) != nil || in.text(name) == "" {
			continue
		}
		meant := settingLike(name)
		if meant == nil || !meant.Guard && !in.source.beats(s.Sources[meant.Name]) {
			if in.source == FromFile {
				s.Ignored = append(s.Ignored, name)
			}
			continue
		}
		problem := invalid("Check %s: there is no setting %q. Did you mean %s?", in.place(name), mcpclient.Line(name, 100), meant.Name)
		if meant.Guard {
			s.WriteProblem = cmp.Or(s.WriteProblem, problem)
		} else {
			s.Problem = cmp.Or(s.Problem, problem)
		}
	}
}

// checkVariables looks for misspelt guards in the environment.
func (s *Settings) checkVariables(environ []string) {
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		rest, ours := strings.CutPrefix(strings.ToUpper(name), "AGENTSTACK_")
		// A script may well keep a key in a variable of its own, such as AGENTSTACK_READONLY_KEY.
		if !ours || value == "" || strings.Contains(rest, "KEY") || strings.Contains(rest, "TOKEN") {
			continue
		}
		if meant := settingLike(rest); meant != nil && meant.Guard && name != meant.Env {
			s.WriteProblem = cmp.Or(s.WriteProblem, invalid("Check %s: there is no such variable. Did you mean %s?", mcpclient.Line(name, 100), meant.Env))
		}
	}
}

// settingLike returns the setting of which name looks like a misspelling, or nil.
func settingLike(name string) *Setting {
	typed := catalog.Letters(name)
	switch {
	case strings.Contains(typed, "readonly"):
		return settingNamed("readOnly")
	case strings.Contains(typed, "protect"):
		return settingNamed("protectedProjects")
	}
	for i, setting := range SettingTable {
		slips := min(len(setting.Name)/4, 2)
		if len(typed) <= len(setting.Name)+slips && levenshtein.ComputeDistance(typed, catalog.Letters(setting.Name)) <= slips {
			return &SettingTable[i]
		}
	}
	return nil
}

package projectfiles

import (
	"path"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/rawjson"
)

const overridesFolder = "overrides"

// readOverrides also reads those of other projects, so that a slip in one shows on any plan.
func (f *folder) readOverrides(project mcpclient.ProjectID, found *problems) {
	own := path.Join(overridesFolder, project.String()+extension)
	f.overrides = &file{name: own}
	for _, name := range listFiles(f.root, overridesFolder, found) {
		read, err := readFile(f.root, name)
		if id, _ := mcpclient.ParseProjectID(path.Base(keyOf(name))); id == 0 || id.String() != path.Base(keyOf(name)) {
			err = &Problem{File: name, Reason: "It must be named after a project's id, as in " + own + "."}
		} else if err == nil {
			err = read.needObject()
		}
		if found.add(err); err == nil && name == own {
			f.overrides = read
		} else if err == nil {
			f.otherOverrides = append(f.otherOverrides, read.value)
		}
	}
	o := f.overrides
	for spelling, value := range rawjson.Members(o.value) {
		at := rawjson.Path{spelling}
		switch s := f.byKey[keyOf(spelling)]; {
		case s == nil:
			found.add(o.problem(at, "%q names no managed file. Take it out if that file is gone, or spell it like settings or rules/welcome-bonus.", show(spelling)))
		case s.override != nil:
			found.add(o.problem(at, "%s is overridden twice.", show(s.name)))
		case s.value.Kind() == '{' && !isObject(value):
			found.add(o.problem(at, "%q must be an object of the values that differ from %s.", show(spelling), show(s.name)))
		default:
			s.override, s.overrides, s.overrideKey = nestPaths(value, s.value), o, spelling
		}
	}
}

// nestPaths turns {"features.trading": false} into nested objects, where the file has an object "features".
func nestPaths(override, shared jsontext.Value) jsontext.Value {
	var dotted []rawjson.Path
	var nested []rawjson.Change
	kinds := map[string]jsontext.Kind{}
	for key, value := range rawjson.Members(shared) {
		kinds[key] = value.Kind()
	}
	for key, value := range rawjson.Members(override) {
		if keys := strings.Split(key, "."); kinds[key] == 0 && kinds[keys[0]] == '{' {
			dotted, nested = append(dotted, rawjson.Path{key}), append(nested, rawjson.Change{Path: keys, After: value})
		}
	}
	if len(dotted) == 0 {
		return override
	}
	return overlay(without(override, dotted), rawjson.Apply(emptyObject, nested))
}

// take returns the file and its overrides with what theirs holds at paths. A value
// that the project overrides stays its own, and so never reaches another project.
func (s *source) take(theirs jsontext.Value, paths []rawjson.Path) (shared, override jsontext.Value) {
	override = s.override
	var toShared, toOverride []rawjson.Change
	values, inShared, inOverride := rawjson.GetAll(theirs, paths), rawjson.Follow(s.shared, paths), rawjson.GetAll(override, paths)
	for i, at := range paths {
		change := rawjson.Change{Path: at, After: values[i]}
		switch reach := inShared[i]; {
		case len(at) == 0 && change.After == nil:
			return nil, nil
		case override == nil, inOverride[i] == nil && (reach.Depth == len(at) || reach.Depth == len(at)-1 && isObject(reach.Value)):
			toShared = append(toShared, change)
		default:
			if change.After == nil && reach.Depth == len(at) {
				change.After = keepMarker // or the file's own value would show through
			}
			toOverride = append(toOverride, change)
		}
	}
	if len(toOverride) > 0 {
		override = rawjson.Apply(override, toOverride)
	}
	return s.untranslate(rawjson.Apply(s.shared, toShared)), s.untranslate(override)
}

package rawjson

import "github.com/go-json-experiment/json/jsontext"

// Paths returns the path of each change.
func Paths(changes []Change) []Path {
	paths := make([]Path, len(changes))
	for i, change := range changes {
		paths[i] = change.Path
	}
	return paths
}

// At returns the value at the path that was followed, or nil. The path is reachable if an object is there to hold it.
func (r Reach) At(path Path) (value jsontext.Value, reachable bool) {
	if r.Depth == len(path) {
		return r.Value, true
	}
	return nil, r.Depth == len(path)-1 && r.Value.Kind() == '{'
}

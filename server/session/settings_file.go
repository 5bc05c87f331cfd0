package session

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"

	"agentstack-sidecar/mcpclient/catalog"
	"agentstack-sidecar/mcpclient/privatefile"
	"agentstack-sidecar/server/jsonc"
)

const maxSettingsBytes = 1 << 20

// A settingsFile is the text of settings.json, which every face reads.
type settingsFile struct {
	path, text string
	// unreadable is why there is a file but no text.
	unreadable string
}

// SettingsPath returns where the settings file is or would be, or "" if the user has no home.
func (s *Session) SettingsPath() string {
	if config := s.Dirs().Config; config != "" {
		return filepath.Join(config, "settings.json")
	}
	return ""
}

func readSettingsFile(path string) settingsFile {
	file := settingsFile{path: path}
	if _, err := os.Lstat(path); err != nil {
		return file // Lstat, since a broken link is a file whose guards are out of reach
	}
	if info, err := os.Stat(path); err == nil && (!info.Mode().IsRegular() || info.Size() > maxSettingsBytes) {
		file.unreadable = fmt.Sprintf("it is not a file of at most %d MiB", maxSettingsBytes>>20)
		return file
	}
	content, err := privatefile.Read(path)
	if err == nil {
		file.text, err = jsonc.Decode(content)
	}
	if err != nil {
		file.unreadable = err.Error()
	}
	return file
}

// reloadFile applies the settings file if it has changed.
func (s *Session) reloadFile() {
	file := readSettingsFile(s.SettingsPath())
	s.mu.Lock()
	changed := file != s.file
	s.mu.Unlock()
	if changed {
		s.update(func() { s.file = file })
	}
}

// parse returns the file's settings, and the line that each is on.
func (f settingsFile) parse() (values Layer, lines map[string]int, err error) {
	if f.unreadable != "" {
		return nil, nil, fmt.Errorf("%s: %s.", f.path, f.unreadable)
	}
	if _, err := jsonc.Parse(f.text + "\n{}"); err == nil {
		return nil, nil, nil // it holds nothing but comments
	}
	strict, err := jsonc.Parse(f.text)
	if err != nil {
		return nil, nil, fmt.Errorf("%s, %w.", f.path, err)
	}
	line, counted := 1, 0
	lineAt := func(offset int) int {
		line, counted = line+strings.Count(f.text[counted:offset], "\n"), offset
		return line
	}
	root := gjson.ParseBytes(strict)
	if !root.IsObject() {
		return nil, nil, fmt.Errorf(`%s, line %d: the settings must be an object, such as {"readOnly": true}.`, f.path, lineAt(root.Index))
	}
	values, lines = Layer{}, map[string]int{}
	eachSetting(root, "", func(name, text string, offset int) { values[name], lines[name] = text, lineAt(offset) })
	return values, lines, nil
}

// mayHold reports whether a file that cannot be parsed may be meant to set this setting.
func (f settingsFile) mayHold(name string) bool {
	return f.unreadable != "" || strings.Contains(catalog.Letters(f.text), catalog.Letters(name))
}

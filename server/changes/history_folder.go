package changes

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"agentstack-sidecar/mcpclient/privatefile"
)

// A folder holds a history's files. Several processes share one without a lock.
type folder interface {
	// list returns the size of each file, by name.
	list() (map[string]int64, error)
	read(name string) ([]byte, error)
	// claim makes an empty file, or fails with fs.ErrExist.
	claim(name string) error
	write(name string, content []byte) error
	remove(name string) error
}

type diskFolder string

func (f diskFolder) path(name string) string { return filepath.Join(string(f), name) }

func (f diskFolder) list() (map[string]int64, error) {
	files, err := os.ReadDir(string(f))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	sizes := map[string]int64{}
	for _, file := range files {
		if info, err := file.Info(); err == nil { // otherwise another process has just removed it
			sizes[file.Name()] = info.Size()
		}
	}
	return sizes, err
}

func (f diskFolder) claim(name string) error {
	if err := os.MkdirAll(string(f), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(f.path(name), os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	return file.Close()
}

func (f diskFolder) read(name string) ([]byte, error) { return privatefile.Read(f.path(name)) }
func (f diskFolder) remove(name string) error         { return privatefile.Remove(f.path(name)) }
func (f diskFolder) write(name string, content []byte) error {
	return privatefile.Write(f.path(name), content)
}

// A memoryFolder maps each file's name to its content.
type memoryFolder struct{ files sync.Map }

func (m *memoryFolder) list() (map[string]int64, error) {
	sizes := map[string]int64{}
	for name, content := range m.files.Range {
		sizes[name.(string)] = int64(len(content.([]byte)))
	}
	return sizes, nil
}

func (m *memoryFolder) read(name string) ([]byte, error) {
	if content, exists := m.files.Load(name); exists {
		return content.([]byte), nil
	}
	return nil, fs.ErrNotExist
}

func (m *memoryFolder) claim(name string) error {
	if _, exists := m.files.LoadOrStore(name, []byte{}); exists {
		return fs.ErrExist
	}
	return nil
}

func (m *memoryFolder) write(name string, content []byte) error {
	m.files.Store(name, content)
	return nil
}

func (m *memoryFolder) remove(name string) error {
	m.files.Delete(name)
	return nil
}

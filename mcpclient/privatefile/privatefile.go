// Package privatefile reads, writes and locks the files that several processes of one user share.
//
// Windows refuses to replace or remove a file that another process has open, and to open one
// that is being replaced. So each function tries again there, for up to two seconds.
package privatefile

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/rogpeppe/go-internal/robustio"
)

// Write replaces the file whole or not at all, and makes its folder if need be. Only the user can
// read either. A writer that is killed may leave a file named path followed by digits.
func Write(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	temp, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path))
	if err != nil {
		return err
	}
	_, err = temp.Write(content)
	// Without Sync, a power cut after the rename can leave an empty file.
	if err = errors.Join(err, temp.Sync(), temp.Close()); err == nil {
		err = robustio.Rename(temp.Name(), path)
	}
	if err != nil {
		_ = os.Remove(temp.Name()) // the first error says more
	}
	return err
}

// Read returns the content of a file that another process may be replacing.
func Read(path string) ([]byte, error) { return robustio.ReadFile(path) }

// Remove removes a file, or a folder with all that it holds. It succeeds if there is none.
func Remove(path string) error { return robustio.RemoveAll(path) }

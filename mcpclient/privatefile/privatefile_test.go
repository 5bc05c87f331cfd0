package privatefile

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

func TestAWriteWaitsForAReader(t *testing.T) {
	dir, err := os.MkdirTemp("", "") // wine cannot clean up after t.TempDir
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(dir, "new", "file")
	t.Cleanup(func() {
		if err := errors.Join(Remove(path), Remove(path), Remove(filepath.Dir(path)), Remove(dir)); err != nil {
			t.Error(err)
		}
	})
	if err := Write(path, []byte("old")); err != nil {
		t.Fatal(err)
	}
	if err := os.Chmod(path, 0o644); err != nil {
		t.Fatal(err)
	}
	reader, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	written := make(chan error, 1)
	go func() { written <- Write(path, []byte("new")) }()
	// The reader holds on until the replacement is ready to be moved into place.
	for len(written) == 0 {
		if temps, _ := filepath.Glob(path + "?*"); len(temps) > 0 {
			break
		}
	}
	reader.Close()
	if err := <-written; err != nil {
		t.Fatal(err)
	}
	if got, err := Read(path); err != nil || !bytes.Equal(got, []byte("new")) {
		t.Errorf("read %q, %v", got, err)
	}
	if info, _ := os.Stat(path); runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("the mode is %v", info.Mode())
	}
}

package catalog

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"
)

func TestAVersion1CopyOpens(t *testing.T) {
	saved := readCopy("testdata", filePrefix+"sample.json")
	c, etag := saved.catalog, saved.etag
	if c == nil || etag != `"c1"` || !c.IsRead("crm.find") || !c.Schema("crm.search").Param("q").Required || len(c.Actions()) != 1 {
		t.Errorf("got %+v with the tag %s", c, etag)
	}
}

func TestOldCopiesGoAndOtherVersionsStay(t *testing.T) {
	folder := t.TempDir()
	if err := os.WriteFile(filepath.Join(folder, "catalog-v2-a.json"), []byte("{"), 0o600); err != nil {
		t.Fatal(err)
	}
	if readCopy(folder, "catalog-v2-a.json").catalog != nil {
		t.Error("a damaged copy was read")
	}
	for token := range maxCopies + 3 {
		if err := writeCopy(folder, held{catalog: Builtin(), file: fileName("https://example.com/mcp", strconv.Itoa(token))}); err != nil {
			t.Fatal(err)
		}
	}
	if left, _ := os.ReadDir(folder); len(left) != maxCopies+1 || left[maxCopies].Name() != "catalog-v2-a.json" {
		t.Errorf("what is left is %v", left)
	}
}

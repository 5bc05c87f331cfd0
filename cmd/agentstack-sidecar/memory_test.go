package main

import (
	"testing"
)

func TestMemoryLimitRisesForRowsButNotForText(t *testing.T) {
	if limit := memoryLimitFor(150<<20, 1<<20); limit != softMemoryLimit {
		t.Errorf("150 MiB of text has a limit of %d MiB", limit>>20)
	}
	if limit := memoryLimitFor(150<<20, 60<<20); limit < 300<<20 {
		t.Errorf("150 MiB of rows has a limit of only %d MiB", limit>>20)
	}
}

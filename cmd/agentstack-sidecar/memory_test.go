package main

import (
	"testing"
)

func TestMemoryLimitFollowsTheLiveHeap(t *testing.T) {
	for live, want := range map[int64]int64{0: softMemoryLimit, 150 << 20: softMemoryLimit, 400 << 20: 500 << 20} {
		if got := memoryLimitFor(live); got != want {
			t.Errorf("with %d MiB live the limit is %d MiB, want %d", live>>20, got>>20, want>>20)
		}
	}
}

package main

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// softMemoryLimit has the collector run early while a large document is copied
// about, where it would otherwise wait for the heap to double.
const softMemoryLimit = 160 << 20

func limitMemory() {
	debug.SetMemoryLimit(softMemoryLimit)
	afterEachCollection(func() {
		heap := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}}
		metrics.Read(heap)
		debug.SetMemoryLimit(memoryLimitFor(int64(heap[0].Value.Uint64()), int64(heap[1].Value.Uint64())))
	})
}

// memoryLimitFor leaves room in proportion to what a collection must scan. Text needs
// no scanning, but with a million rows a fixed limit would keep the collector busy.
func memoryLimitFor(live, scanned int64) int64 {
	return max(softMemoryLimit, live+3*scanned)
}

func afterEachCollection(do func()) {
	// The garbage is a pointer, since smaller objects share their block and may never be cleaned up.
	runtime.AddCleanup(new(*byte), func(do func()) {
		do()
		afterEachCollection(do)
	}, do)
}

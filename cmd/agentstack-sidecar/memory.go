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
		live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(live)
		debug.SetMemoryLimit(memoryLimitFor(int64(live[0].Value.Uint64())))
	})
}

// memoryLimitFor gives way to a live heap that is over the soft limit, as with a
// million rows. To hold that limit, the collector would run without pause.
func memoryLimitFor(live int64) int64 {
	if live > softMemoryLimit {
		return live + live/4
	}
	return softMemoryLimit
}

func afterEachCollection(do func()) {
	// The garbage is a pointer, since smaller objects share their block and may never be cleaned up.
	runtime.AddCleanup(new(*byte), func(do func()) {
		do()
		afterEachCollection(do)
	}, do)
}

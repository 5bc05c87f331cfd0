// Package changes takes every write that the program understands one way:
// plan, approve, apply, history.
//
// Four words are used throughout:
//
//   - The base is the value that someone started editing from. Mine is what they
//     made of it, and theirs is what the service holds now.
//   - A version is the name by which an editor refers to a base. Package documents gives them out.
//   - A digest is the service's SHA-256 of a value. A write that carries one is
//     refused if the value has changed since.
//   - A plan is a list of changes, each with its resource, path, base, mine and theirs.
//
// [Engine.Apply] first checks every change, and sends nothing unless all can be
// made. A change starts [Ready]. The check may make it [Unneeded] or a [Conflict].
// Once sent it is [Saved], [Unknown] if the answer was lost, or [Ignored] or
// [Altered] if it reads back differently. If a later change fails, a saved one is
// [TakenBack].
//
// Project data is written by path, with a digest, after a dry run has proved what
// would be stored (data_*.go). Records, and data on the classic service, have
// neither, and are read, written and read back under a lock (records*.go).
package changes

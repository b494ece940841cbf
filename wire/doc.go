// Package wire reads and writes the sample stream that the profpipe commands
// pass to each other. docs/stream-format.md specifies its bytes.
//
// A stream defines each thread, frame and stack once, in [Tables], and a
// [Sample] refers to them by ID. A stage should do its work once per
// definition, and remember the answer in a [Cache]. Different IDs may stand for
// equal definitions.
//
// Stacks form a tree: each is one frame on top of the stack of its callers. With
// a [StackCache], a stage looks at each call once, however many stacks share it.
//
// # Generations
//
// To bound memory, both ends drop their tables whenever these grow large, and
// IDs start again from 1. An ID from a [Reader] is therefore good until the next
// call of [Reader.Next], and one from a [Writer] until the next call of
// [Writer.Write] or [Writer.Queue]. Cache, [Memo] and [Copier] notice the
// change by themselves. Only a [SourceID] lasts for the life of its Reader or Writer.
//
// # Later versions
//
// A later release may add columns, tables and kinds of row without a new version
// of the format. A stage that copies rows sets [Reader.PassUnknown] to pass them
// on, and any stage can learn from [Reader.Dropped] what it has left out.
//
// # Failure
//
// [Writer.Close] writes the end block, without which every reader fails. A
// stage that has failed must exit without calling it.
package wire

// Package wire reads and writes the sample stream that the profpipe commands
// pass to each other. docs/stream-format.md specifies its bytes.
//
// A stream defines each thread, frame and stack once, in [Tables], and a
// [Sample] refers to them by ID. A stage should do its work once per
// definition, and remember the answer in a [Cache]. Different IDs may stand for
// equal definitions.
//
// # Generations
//
// To bound memory, both ends drop their tables whenever these grow large, and
// IDs start again from 1. An ID from a [Reader] is therefore good until the next
// call of [Reader.Next], and one from a [Writer] until the next call of
// [Writer.Write] or [Writer.Queue]. Cache and [Copier] notice the change by
// themselves. Only a [SourceID] lasts for the life of its Reader or Writer.
//
// # Failure
//
// [Writer.Close] writes the end block, without which every reader fails. A
// stage that has failed must exit without calling it.
package wire

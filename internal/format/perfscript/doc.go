// Package perfscript reads and writes the text that perf script prints.
//
// The text has no grammar: any list of fields may be chosen with -F, and names
// may hold any character. What it does have is printf's column widths, so a
// word's width, with the spaces before it, settles what its spelling leaves open.
// The widths are those of process_event in perf's builtin-script.c, and of
// sample__fprintf_callchain in util/evsel_fprintf.c.
//
// Nearly all lines are frames that were seen before. Those are not parsed: the
// scanner takes their fingerprints, and the parser looks these up in a cache.
//
// Reading begins with a survey of the first lines, for their margin and layout. The
// parser then decides what each line is. It gives headers to the sampler, which makes
// rows, and frames to the stackBuilder, whose definer adds them to the stream.
package perfscript

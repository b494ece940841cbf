package perffile

import (
	"bytes"
	"strconv"
)

// readTracepoints takes the names and descriptions of tracepoints from tracing data, whose
// layout is that of trace-cmd.dat(5). It reports whether the data was whole.
func (r *Recording) readTracepoints(data []byte) bool {
	c := cursor{rest: data}
	if string(c.bytes(10)) != "\x17\x08\x44tracing" {
		return false
	}
	c.terminated() // version
	machine := c.bytes(6)
	if machine != nil {
		c.order.Big = machine[0] != 0
	}
	for range 2 { // header_page and header_event
		c.terminated()
		c.bytes(c.u64())
	}
	r.readFormats(&c, "ftrace")
	for systems := c.u32(); systems > 0 && !c.short; systems-- {
		r.readFormats(&c, string(c.terminated()))
	}
	return !c.short
}

// readFormats reads a list of files, each of which begins "name: NAME\nID: NUMBER\n".
func (r *Recording) readFormats(c *cursor, system string) {
	for formats := c.u32(); formats > 0 && !c.short; formats-- {
		name, rest, _ := bytes.Cut(bytes.TrimPrefix(c.bytes(c.u64()), []byte("name: ")), []byte("\nID: "))
		number, _, _ := bytes.Cut(rest, []byte("\n"))
		if id, err := strconv.ParseUint(string(number), 10, 64); err == nil {
			r.nameTracepoint(id, system+":"+string(name))
			if len(r.descriptions) < MaxEvents {
				r.descriptions[id] = bytes.Clone(rest)
			}
		}
	}
}

func (r *Recording) nameTracepoint(id uint64, name string) {
	const maxName = 1 << 10
	if len(r.tracepoints) < MaxEvents && len(name) <= maxName {
		r.tracepoints[id] = name
	}
}

// eventTypeSize is that of an entry in the list of names that perf wrote until Linux 3.11.
const eventTypeSize = 72

func (r *Recording) readEventType(entry []byte) {
	c := r.cursor(entry)
	id := c.u64()
	if !c.short && r.tracepoints[id] == "" {
		r.nameTracepoint(id, string(untilNUL(c.rest)))
	}
}

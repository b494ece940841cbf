package jfr_test

import (
	"encoding/binary"
	"slices"
	"strconv"
	"strings"
)

// layouts has a type a line. A field is name:type, with * for a pool and [] for an array.
// As in forks of async-profiler, some fields are extra and some out of their usual order.
var layouts = []string{
	"", "", "boolean", "int", "long", "double", "java.lang.String",
	"jdk.types.Symbol string:java.lang.String",
	"java.lang.Class modifiers:int name:*jdk.types.Symbol",
	"java.lang.Thread osName:java.lang.String osThreadId:long javaName:java.lang.String",
	"jdk.types.FrameType description:java.lang.String",
	"jdk.types.ThreadState name:java.lang.String",
	"jdk.types.Method type:*java.lang.Class name:*jdk.types.Symbol descriptor:*jdk.types.Symbol",
	"jdk.types.StackFrame type:*jdk.types.FrameType method:*jdk.types.Method lineNumber:int",
	"jdk.types.StackTrace truncated:boolean frames:[]jdk.types.StackFrame",
	"jdk.ActiveSetting startTime:long id:long name:java.lang.String value:java.lang.String",
	"jdk.JVMInformation jvmStartTime:long pid:long",
	"jdk.ExecutionSample startTime:long context:java.lang.String stackTrace:*jdk.types.StackTrace " +
		"sampledThread:*java.lang.Thread state:*jdk.types.ThreadState",
	"jdk.JavaMonitorEnter startTime:long duration:long eventThread:*java.lang.Thread " +
		"stackTrace:*jdk.types.StackTrace monitorClass:*java.lang.Class",
	"jdk.ThreadStart startTime:long", // last, as async-profiler lacks it
}

func typeID(name string) int {
	return slices.IndexFunc(layouts, func(l string) bool { return strings.HasPrefix(l+" ", name+" ") })
}

// encoded is part of a chunk.
type encoded string

func numbers(values ...int) (e encoded) {
	for _, value := range values {
		v := uint64(value)
		for i := 0; v >= 0x80 && i < 8; i++ {
			e += encoded([]byte{byte(v) | 0x80})
			v >>= 7
		}
		e += encoded([]byte{byte(v)})
	}
	return e
}

func text(s string) encoded { return numbers(3, len(s)) + encoded(s) }

func event(id int, body encoded) encoded {
	body = numbers(id) + body
	size := len(body) + 3
	return encoded([]byte{byte(size) | 0x80, byte(size>>7) | 0x80, byte(size >> 14)}) + body
}

// pool gives its values the IDs from first.
func pool(typeName string, first int, values ...encoded) encoded {
	body := numbers(0, 0, 0, 0, 1, typeID(typeName), len(values))
	for i, value := range values {
		body += numbers(first+i) + value
	}
	return event(1, body)
}

func metadata(layouts []string) encoded {
	var table []encoded
	element := func(name string, attributes []string, children ...encoded) (e encoded) {
		for i, s := range append([]string{name}, attributes...) {
			if !slices.Contains(table, text(s)) {
				table = append(table, text(s))
			}
			e += numbers(slices.Index(table, text(s)))
			if i == 0 {
				e += numbers(len(attributes) / 2)
			}
		}
		return e + list(children)
	}
	var classes []encoded
	for id := 2; id < len(layouts); id++ {
		words := strings.Fields(layouts[id])
		var fields []encoded
		for _, word := range words[1:] {
			name, typeName, _ := strings.Cut(word, ":")
			attributes := []string{"name", name, "class", strconv.Itoa(typeID(strings.TrimLeft(typeName, "*[]")))}
			switch typeName[0] {
			case '*':
				attributes = append(attributes, "constantPool", "true")
			case '[':
				attributes = append(attributes, "dimension", "1")
			}
			fields = append(fields, element("field", attributes))
		}
		classes = append(classes, element("class", []string{"id", strconv.Itoa(id), "name", words[0]}, fields...))
	}
	root := element("root", nil, element("metadata", nil, classes...))
	return event(0, numbers(0, 0, 0)+list(table)+root)
}

func list(entries []encoded) encoded {
	e := numbers(len(entries))
	for _, entry := range entries {
		e += entry
	}
	return e
}

// chunk starts at one second after the epoch, and has two ticks to a nanosecond.
func chunk(layouts []string, events ...encoded) string {
	body := metadata(layouts)
	for _, e := range events {
		body += e
	}
	head := []byte("FLR\x00\x00\x02\x00\x01")
	for _, n := range []int{68 + len(body), 68, 68, 1e9, 5e9, 0, 2e9} {
		head = binary.BigEndian.AppendUint64(head, uint64(n))
	}
	return string(head) + "\x00\x00\x00\x01" + string(body)
}

func jdkChunk(events ...encoded) string           { return chunk(layouts, events...) }
func asyncProfilerChunk(events ...encoded) string { return chunk(layouts[:len(layouts)-1], events...) }

func setting(ticks int, name, value string) encoded {
	return event(typeID("jdk.ActiveSetting"), numbers(ticks, typeID("jdk.ExecutionSample"))+text(name)+text(value))
}

func process(pid, start int) encoded { return event(typeID("jdk.JVMInformation"), numbers(start, pid)) }

// IDs in constants.
const (
	javaStack, nativeStack, cutStack        = -3, -2, -1 // these need all nine bytes
	stateDefault, stateRunning, stateAsleep = 1, 2, 3
)

func sample(ticks, stack, state int) encoded {
	return event(typeID("jdk.ExecutionSample"), numbers(ticks)+text("span")+numbers(stack, 1, state))
}

// constants uses every encoding of a string, and gives one pool in several parts, of which one is empty.
func constants() encoded {
	return pool("java.lang.String", 9, text("main")) +
		pool("jdk.types.Symbol", 1, text("com/shop/Cart"), numbers(2, 9), numbers(4, 3, 's', 'u', 'μ')) +
		pool("jdk.types.Symbol", 0) + event(0, "") +
		pool("jdk.types.Symbol", 4, text("libc.so.6"), numbers(5, 4)+"r\xe9ad", text("()L;"), text("[[I")) +
		pool("java.lang.Class", 1, numbers(0, 1), numbers(0, 4), numbers(0, 7)) +
		pool("java.lang.Thread", 1, text("worker")+numbers(77, 0)) +
		pool("jdk.types.FrameType", 1, text("Interpreted"), text("Inlined"), text("Native")) +
		pool("jdk.types.ThreadState", 1, text("STATE_DEFAULT"), text("STATE_RUNNABLE"), text("STATE_SLEEPING")) +
		pool("jdk.types.Method", 1, numbers(1, 2, 0), numbers(1, 3, 0), numbers(2, 5, 6)) +
		pool("jdk.types.StackTrace", javaStack,
			numbers(0, 2, 2, 2, 12, 1, 1, 5), numbers(0, 2, 3, 3, 0, 3, 1, -1), numbers(1, 1, 1, 2, 12))
}

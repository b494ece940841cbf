package stage

import (
	"runtime"
	"strings"
	"syscall"
	"unsafe"

	"github.com/profpipe/profpipe/internal/spill"
)

// useHugePages asks for huge pages for the next part of the heap. Stages look things up at random in tables of many
// megabytes, and with small pages a quarter of their time goes to the processor's page tables. Go has no setting
// for this, so we take that part, advise the kernel, and give it back untouched. Small budgets go without,
// since a huge page is resident even where it is free.
func useHugePages(size spill.Bytes) {
	// A Builder is the one way to memory that Go does not clear, and so make resident.
	var part strings.Builder
	part.Grow(int(size))
	part.WriteByte(0)
	untouched := unsafe.Slice(unsafe.StringData(part.String()), size)
	_ = syscall.Madvise(untouched, syscall.MADV_HUGEPAGE) // a kernel that refuses only costs speed
	runtime.GC()
}

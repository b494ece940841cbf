package stage

import (
	"runtime"
	"syscall"

	"github.com/profpipe/profpipe/internal/spill"
)

// useHugePages asks for huge pages for the next part of the heap. Stages look things up at random in tables of many
// megabytes, and with small pages a quarter of their time goes to the processor's page tables. Go has no setting
// for this, so we take that part, advise the kernel, and give it back untouched. Small budgets go without,
// since a huge page is resident even where it is free.
func useHugePages(size spill.Bytes) {
	_ = syscall.Madvise(make([]byte, size), syscall.MADV_HUGEPAGE) // a kernel that refuses only costs speed
	runtime.GC()
}

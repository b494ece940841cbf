package perffile

import (
	"fmt"
	"strings"
)

// unusedFields names the parts of a sample that are passed over.
var unusedFields = [...]struct {
	bit  uint64
	name string
}{
	{hasTransaction, "transaction flags"},
	{hasInterruptRegisters, "registers at the interrupt"},
	{hasPhysicalAddress, "physical addresses"},
	{hasAux, "pieces of a hardware trace"},
	{hasDataPageSize, "data page sizes"},
	{hasCodePageSize, "code page sizes"},
	{hasWeightStruct, "instruction latencies"},
}

// featureNames has the parts of the header that are passed over.
var featureNames = [...]string{
	5: "perf's version", 8: "CPU model", 9: "CPU ID", 10: "total memory", 13: "CPU topology", 14: "NUMA topology",
	16: "PMU numbers", 18: "index of hardware traces", 20: "CPU caches", 22: "memory topology",
	23: "clock resolution", 25: "BPF programs", 26: "BPF types", 28: "CPU PMU capabilities", 30: "hybrid topology",
	31: "PMU capabilities",
}

// Unused lists what the header and the samples hold that this package does not decode.
func (r *Recording) Unused() []string {
	var list, parts []string
	for _, e := range r.Events {
		parts = parts[:0]
		for _, field := range unusedFields {
			if e.sampleType&field.bit != 0 {
				parts = append(parts, field.name)
			}
		}
		if e.sampleType&hasRaw != 0 && !e.IsOffCPU() && e.kind != kindSoftware && r.Format(e) == nil {
			parts = append(parts, "payloads that the recording does not describe")
		}
		if e.kind == kindSoftware && e.config == softwareBPFOutput && !e.IsOffCPU() {
			parts = append(parts, "output of a BPF program")
		}
		if len(parts) > 0 && !e.isDummy() {
			list = append(list, fmt.Sprintf("in samples of %s: %s", r.Name(e), strings.Join(parts, ", ")))
		}
	}
	parts = parts[:0]
	for f, name := range featureNames {
		if name != "" && r.features&(1<<f) != 0 {
			parts = append(parts, name)
		}
	}
	if len(parts) > 0 {
		list = append(list, "in the header: "+strings.Join(parts, ", "))
	}
	return list
}

package annotate

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sort"

	"github.com/profpipe/profpipe/internal/machine/disasm"
	"github.com/profpipe/profpipe/internal/machine/sourcefile"
	"github.com/profpipe/profpipe/internal/machine/symbolize"
	"github.com/profpipe/profpipe/wire"
)

// largestFunction bounds the bytes that are disassembled at once.
const largestFunction = 1 << 20

// Instruction is an instruction of a listing. Its address is the one at which it was linked.
type Instruction struct {
	disasm.Instruction
	Place
	// Runs is how often branch stacks saw it run, or 0.
	Runs float64
	// TargetName names where a direct call or jump leads, as in "hash" or "main+0x1c".
	TargetName string
	// IsLocalJump is set if it may jump within its function, and IsTarget if such a jump leads to it.
	IsLocalJump, IsTarget bool
	// Origin is set where its line is not that of the instruction before.
	Origin *Origin
}

// Origin is the source of some instructions.
type Origin struct {
	File    string
	Line    uint32
	Text    string // printable, or empty if the file is not to be had
	Inlined string // the name of the function that the line is in, if that was inlined here
}

// AssemblyListing is the instructions of a function.
type AssemblyListing struct {
	Instructions []Instruction
	// SourceProblems says why files that exist, or are the function's own, give no text.
	SourceProblems []error
}

// Assembly lists a function that was collected by instruction. It fails if the recorded code is not to be had.
func (l *Lister) Assembly(f *Function) (AssemblyListing, error) {
	code := f.Object.code
	if err := checkBinary(f.Object); err != nil {
		return AssemblyListing{}, err
	}
	start, size := extentOf(code, f.offset.Value)
	address, _ := code.Build().AddressOf(start)
	if size > largestFunction {
		return AssemblyListing{}, fmt.Errorf("it has more than %d MiB of code", largestFunction>>20)
	}
	binary := code.Build().Binary()
	bytes := binary.BytesAt(address, size)
	if len(bytes) == 0 {
		return AssemblyListing{},
			fmt.Errorf("%s lacks its symbol or its code; give the whole binary with --binary FILE", binary.Path)
	}
	sampled := map[uint64]bool{}
	for offset, place := range f.Places {
		sampled[offset-start+address] = place.Self != 0
	}
	decoded, err := disasm.Decode(binary.ELF.Machine, bytes, address, sampled)
	if err != nil {
		return AssemblyListing{}, fmt.Errorf("%s: %w", binary.Path, err)
	}
	a := assembler{Lister: l, function: f, shift: address - start, files: map[string]*sourcefile.File{}}
	for _, instruction := range decoded {
		a.Instructions = append(a.Instructions, Instruction{Instruction: instruction})
	}
	a.addCosts()
	a.addTargets()
	a.addOrigins()
	return a.AssemblyListing, nil
}

func checkBinary(o Object) error {
	switch {
	case o.code == nil:
		return errors.New("its code is in no file")
	case o.code.Build().Binary() != nil:
		return nil
	case o.Kind == wire.ObjectKernel:
		return errors.New("the kernel's code was not found; give its image with --vmlinux FILE")
	}
	problem := o.code.Build().Problem()
	cure := cmp.Or(problem.Cure, "give the recorded build with --binary FILE")
	return fmt.Errorf("%s: %s; %s", o.Path, cmp.Or(problem.Cause, "missing"), cure)
}

// extentOf returns the offset and size of the function around an offset, which is 0 if there is none.
func extentOf(code *symbolize.Object, offset uint64) (start, size uint64) {
	if symbol, start := code.Build().Symbol(offset); symbol != nil {
		return start, symbol.Size
	}
	// The table of a stripped Go program tells only which function an offset is in.
	entry := code.FunctionAt(offset).Start
	if !entry.Known {
		return 0, 0
	}
	isBeyond := func(size int) bool { return code.FunctionAt(entry.Value+uint64(size)).Start != entry }
	return entry.Value, uint64(sort.Search(largestFunction+1, isBeyond))
}

// assembler fills in the listing of one function.
type assembler struct {
	*Lister
	AssemblyListing
	function *Function
	shift    uint64 // from an offset to its address
	files    map[string]*sourcefile.File
}

// at returns the instruction that holds an address, or nil.
func (a *assembler) at(address uint64) *Instruction {
	i := sort.Search(len(a.Instructions), func(i int) bool { return a.Instructions[i].End() > address })
	if i == len(a.Instructions) || a.Instructions[i].Address > address {
		return nil
	}
	return &a.Instructions[i]
}

func (a *assembler) addCosts() {
	for _, offset := range slices.Sorted(maps.Keys(a.function.Places)) {
		place, instruction := a.function.Places[offset], a.at(offset+a.shift)
		if instruction == nil {
			continue
		}
		instruction.add(place.Cost)
		instruction.Taken += place.Taken
		instruction.Mispredicted += place.Mispredicted
		instruction.RunsStarted += place.RunsStarted
		instruction.RunsEnded += place.RunsEnded
	}
	var running float64
	for i := range a.Instructions {
		instruction := &a.Instructions[i]
		instruction.Runs = running + instruction.RunsStarted
		running = instruction.Runs - instruction.RunsEnded
	}
}

func (a *assembler) addTargets() {
	for i := range a.Instructions {
		instruction := &a.Instructions[i]
		if instruction.Target == 0 {
			continue
		}
		offset := instruction.Target - a.shift
		target := a.function.Object.code.FunctionAt(offset)
		instruction.TargetName = target.Name
		if target.Name != "" && target.Start.Value != offset {
			instruction.TargetName += fmt.Sprintf("+%#x", offset-target.Start.Value)
		}
		if local := a.at(instruction.Target); local != nil && instruction.Flow != disasm.Call {
			instruction.IsLocalJump, local.IsTarget = true, true
		}
	}
}

func (a *assembler) addOrigins() {
	var last Origin
	for i := range a.Instructions {
		offset := a.Instructions[i].Address - a.shift
		chain := a.function.Object.code.Locate(offset)
		if len(chain) == 0 || chain[0].Line == 0 {
			continue
		}
		origin := Origin{File: chain[0].File, Line: chain[0].Line}
		if len(chain) > 1 {
			origin.Inlined = chain[0].Name
		}
		if origin == last {
			continue
		}
		last = origin
		text, _ := a.fileOf(origin, offset).Line(origin.Line)
		origin.Text = printable(text)
		a.Instructions[i].Origin = &origin
	}
}

func (a *assembler) fileOf(origin Origin, offset uint64) *sourcefile.File {
	file, known := a.files[origin.File]
	if known {
		return file
	}
	wanted := sourcefile.Wanted{Path: origin.File, LastLine: origin.Line}
	file, err := a.findSource(a.function.Object, wire.Some(offset), wanted)
	if err != nil && (origin.Inlined == "" || !errors.Is(err, sourcefile.ErrNotFound)) {
		a.SourceProblems = append(a.SourceProblems, fmt.Errorf("%s: %w", origin.File, err))
	}
	a.files[origin.File] = file
	return file
}

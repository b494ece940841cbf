// Package asm writes the machine code of functions, with the cost of each instruction.
package asm

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/profpipe/profpipe/internal/format/listing"
	"github.com/profpipe/profpipe/internal/machine/disasm"
	"github.com/profpipe/profpipe/internal/profile/annotate"
)

// list fails only if no function's code is to be had. Otherwise those that lack it show their sampled offsets.
func list(p *listing.Printer, functions []*annotate.Function) error {
	var problems []error // of the first functions, which wait until it is known that there will be an output
	started := false
	for _, f := range functions {
		assembly, err := p.Assembly(f)
		switch {
		case err != nil && !started:
			problems = append(problems, err)
		case err != nil:
			listOffsets(p, f, err)
		default:
			for waiting, problem := range problems {
				listOffsets(p, functions[waiting], problem)
			}
			problems, started = nil, true
			listInstructions(p, f, assembly)
		}
	}
	if !started {
		return fmt.Errorf("cannot disassemble %s: %w", functions[0].Name, problems[0])
	}
	return nil
}

func listOffsets(p *listing.Printer, f *annotate.Function, problem error) {
	p.Heading(f, "")
	p.Problem("No instructions: " + problem.Error())
	var rows []listing.Row
	for _, offset := range slices.Sorted(maps.Keys(f.Places)) {
		if place := f.Places[offset]; place.Total != 0 {
			rows = append(rows, listing.Row{Cost: place.Cost, Position: strconv.FormatUint(offset, 16)})
		}
	}
	p.Table("Offset", "", rows)
}

func listInstructions(p *listing.Printer, f *annotate.Function, assembly annotate.AssemblyListing) {
	p.Heading(f, "")
	for _, problem := range assembly.SourceProblems {
		p.Problem("No source text: " + problem.Error())
	}
	var rows []listing.Row
	for i := range assembly.Instructions {
		instruction := &assembly.Instructions[i]
		if instruction.Origin != nil {
			rows = append(rows, listing.Row{Text: remarkOf(instruction.Origin), IsRemark: true})
		}
		rows = append(rows, listing.Row{
			Cost: instruction.Cost, Position: strconv.FormatUint(instruction.Address, 16),
			Text: marksOf(instruction) + " " + textOf(instruction) + branchingOf(instruction),
		})
	}
	p.Table("Address", "   Instruction", rows)
}

func remarkOf(origin *annotate.Origin) string {
	remark := fmt.Sprintf("%s:%d", path.Base(origin.File), origin.Line)
	if origin.Inlined != "" {
		remark += " (inlined " + origin.Inlined + ")"
	}
	return strings.TrimSpace(remark + "  " + strings.TrimSpace(origin.Text))
}

// marksOf returns two columns: whether a jump leads to the instruction, and where it leads itself.
func marksOf(i *annotate.Instruction) string {
	arrival := " "
	if i.IsTarget {
		arrival = ">"
	}
	switch {
	case i.IsLocalJump && i.Target <= i.Address:
		return arrival + "↑"
	case i.IsLocalJump:
		return arrival + "↓"
	case i.Flow != disasm.Straight:
		return arrival + "→"
	}
	return arrival + " "
}

func textOf(i *annotate.Instruction) string {
	if i.Text == "" {
		return fmt.Sprintf("(not decoded) % x", i.Bytes)
	}
	mnemonic, operands, _ := strings.Cut(i.Text, " ")
	text := strings.TrimSpace(fmt.Sprintf("%-7s %s", mnemonic, operands))
	if i.TargetName != "" {
		text += " <" + i.TargetName + ">"
	}
	return text
}

// branchingOf says what branch stacks saw of a branch. The newest entry of a stack ends a run of code but the
// oldest does not, so how often a jump is taken when it is reached comes from the runs alone.
func branchingOf(i *annotate.Instruction) string {
	isReached := i.Flow == disasm.ConditionalJump && i.Runs > 0
	if i.Taken == 0 && !isReached {
		return ""
	}
	text := fmt.Sprintf("  ; taken %.0f", i.Taken)
	if isReached {
		text += fmt.Sprintf(" (%.1f%% of runs)", 100*i.RunsEnded/i.Runs)
	}
	if i.Mispredicted > 0 {
		text += fmt.Sprintf(", mispredicted %.0f (%.1f%%)", i.Mispredicted, 100*i.Mispredicted/i.Taken)
	}
	return text
}

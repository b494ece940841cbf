#!/bin/bash
# Remakes the binaries, and beside each the blocks that its own llvm-readobj finds.
# Needs clang and llvm 14, 15, 19 and 22, and lld-19.
set -euo pipefail
cd "$(dirname "$0")"

answer() { # NAME LLVM
	"llvm-readobj-$2" --bb-addr-map "$1.elf" | python3 -c '
import sys
for line in sys.stdin:
    key, _, value = line.strip().partition(": ")
    if key == "At": base, number = int(value, 16), 0
    elif key == "Name": name = value
    elif key == "Base Address": base = int(value, 16)
    elif key == "ID": number = int(value)
    elif key == "Offset": print(name, number, hex(base + int(value, 16)), end=""); number += 1
    elif key == "Size": print("", int(value, 16), end="")
    elif key in ("HasReturn", "HasTailCall", "IsEHPad", "CanFallThrough"):
        print("", value, end="\n" if key == "CanFallThrough" else "")
' | sort > "$1.blocks"
}

compile() { # NAME LLVM FLAGS...
	"clang-$2" -O2 -fPIC -fno-ident -fno-asynchronous-unwind-tables -ffunction-sections "${@:3}" -c walk.c -o walk.o
	ld.lld-19 -shared -Bsymbolic -z norelro walk.o -o "$1.elf"
	rm walk.o
	chmod -x "$1.elf"
	answer "$1" "$2"
}

describe() { # NAME VERSION FEATURES ORDER [LINES TO ADD]
	sed "/^Symbols/i\\${5:-#}" record.yaml | yaml2obj-22 -DVERSION="$2" -DFEATURES="$3" -DORDER="$4" -o "$1.elf"
	answer "$1" 22
}

split=-fbasic-block-sections=list=split.txt
printf 'v1\nf walk\nc0 3 1\n' > split.txt
compile old-type 14 -fbasic-block-sections=labels
compile v1 15 -fbasic-block-sections=labels
compile v2 19 -fbasic-block-address-map
compile v2-i386 19 -fbasic-block-address-map -m32
compile v2-split-estimates 19 -fbasic-block-address-map $split -mllvm -pgo-analysis-map=func-entry-count,bb-freq,br-prob
compile v5 22 -fbasic-block-address-map $split -mllvm -emit-bb-hash -mllvm -pgo-analysis-map=all
compile v5-no-blocks 22 -fbasic-block-address-map -mllvm -pgo-analysis-map=func-entry-count -mllvm -basic-block-address-map-skip-bb-entries
rm split.txt
describe v3 3 0x20 ELFDATA2LSB
describe v4-big-endian 4 0x60 ELFDATA2MSB 2>/dev/null
block='{BBFreq: 900, PostLinkBBFreq: 700, Successors: [{ID: 2, BrProb: 5, PostLinkBrFreq: 300}]}'
describe v5-post-link 5 0xa7 ELFDATA2MSB "    PGOAnalyses: [{FuncEntryCount: 9, PGOBBEntries: [$block, $block, $block]}]"

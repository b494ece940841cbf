package blockmap

import (
	"debug/elf"
	"errors"
	"fmt"
	"math"

	"github.com/profpipe/profpipe/internal/machine/cursor"
	"github.com/profpipe/profpipe/internal/profile/branch"
)

// The types of .llvm_bb_addr_map. Records of the old one have no version or features.
const (
	oldSectionType elf.SectionType = 0x6fff4c08
	sectionType    elf.SectionType = 0x6fff4c0a
)

const newestVersion = 5

type features uint16

const (
	hasEntryCount features = 1 << iota
	hasFrequencies
	hasProbabilities
	hasSeveralRanges
	omitsBlocks
	hasCallEnds
	hasHashes
	hasPostLinkCounts
)

// knownFeatures is indexed by version.
var knownFeatures = [newestVersion + 1]features{0x1f, 0x1f, 0x1f, 0x3f, 0x7f, 0xff}

var errDamaged = errors.New("the record is damaged or cut short")

// decoder reads a section. After its first failure it returns only zeros.
type decoder struct {
	cursor.Cursor
	addressSize int
	old         bool

	version  uint8
	features features
}

// records returns the blocks of each function that has any, its entry block first.
func (d *decoder) records() ([][]Block, error) {
	var records [][]Block
	for d.More() {
		offset := d.At
		blocks, err := d.record()
		if err != nil {
			return nil, fmt.Errorf("byte %d: %w", offset, err)
		}
		if len(blocks) > 0 {
			records = append(records, blocks)
		}
	}
	return records, nil
}

func (d *decoder) record() ([]Block, error) {
	// Records carry no length, so what is not understood cannot be skipped.
	const advice = "build with clang 22 or older, or update profpipe"
	if !d.old {
		d.version = uint8(d.Unsigned(1))
		if d.version > newestVersion {
			return nil, fmt.Errorf("version %d is unknown, the newest being %d; %s", d.version, newestVersion, advice)
		}
		if d.version >= 5 {
			d.features = features(d.Unsigned(2))
		} else {
			d.features = features(d.Unsigned(1))
		}
		if unknown := d.features &^ knownFeatures[d.version]; unknown != 0 {
			return nil, fmt.Errorf("the features %#x are unknown in version %d; %s", unknown, d.version, advice)
		}
	}
	var blocks []Block
	ranges := 1
	if d.features&hasSeveralRanges != 0 {
		ranges = d.count()
	}
	for range ranges {
		blocks = d.appendRange(blocks)
	}
	d.skipProfile(len(blocks))
	if d.Failed {
		return nil, errDamaged
	}
	return blocks, nil
}

func (d *decoder) appendRange(blocks []Block) []Block {
	base := branch.Address(d.Unsigned(d.addressSize))
	if d.features&omitsBlocks != 0 {
		d.ULEB()
		return blocks
	}
	end := base
	for n := d.count(); n > 0 && !d.Failed; n-- {
		b := Block{ID: ID(len(blocks))}
		if d.version >= 2 {
			b.ID = ID(d.small())
		}
		if d.version == 0 {
			end = base
		}
		b.Start = end + branch.Address(d.small())
		var size uint64
		if d.features&hasCallEnds != 0 {
			for range d.count() {
				size += uint64(d.small())
			}
		}
		size += uint64(d.small())
		b.Size, b.Flags = uint32(size), Flags(d.small())
		if d.features&hasHashes != 0 {
			d.Unsigned(8)
		}
		if b.Start < end || b.End() < b.Start || size > math.MaxUint32 {
			d.Fail()
		}
		blocks, end = append(blocks, b), b.End()
	}
	return blocks
}

// skipProfile passes over the compiler's own estimates.
func (d *decoder) skipProfile(blocks int) {
	skip := func(f features) {
		if d.features&f != 0 {
			d.ULEB()
		}
	}
	skip(hasEntryCount)
	if d.features&(hasFrequencies|hasProbabilities) == 0 {
		return
	}
	for range blocks {
		skip(hasFrequencies)
		skip(hasPostLinkCounts)
		if d.features&hasProbabilities != 0 {
			for range d.count() {
				d.ULEB() // the successor
				d.ULEB() // its probability
				skip(hasPostLinkCounts)
			}
		}
	}
}

func (d *decoder) atMost(limit uint64) uint64 {
	value := d.ULEB()
	if value > limit {
		d.Fail()
		return 0
	}
	return value
}

func (d *decoder) small() uint32 { return uint32(d.atMost(math.MaxUint32)) }

// count reads the length of a list, whose items each take a byte or more.
func (d *decoder) count() int { return int(d.atMost(d.Left())) }

// readSections returns the records of all the file's maps.
func readSections(f *elf.File) ([][]Block, error) {
	var all [][]Block
	for _, s := range f.Sections {
		if s.Type != sectionType && s.Type != oldSectionType {
			continue
		}
		data, err := s.Data()
		if err != nil {
			return nil, fmt.Errorf("%s: %w", s.Name, err)
		}
		d := decoder{Cursor: cursor.New(data, f.ByteOrder), addressSize: 8, old: s.Type == oldSectionType}
		if f.Class == elf.ELFCLASS32 {
			d.addressSize = 4
		}
		records, err := d.records()
		if err != nil {
			return nil, fmt.Errorf("%s: %w", s.Name, err)
		}
		all = append(all, records...)
	}
	return all, nil
}

package addrmap

import (
	"math/rand/v2"
	"testing"

	"github.com/profpipe/profpipe/wire"
)

func TestSpaceGivesTheLatestRegionAtEachAddress(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		var space Space
		var latest [80]*Region
		var hidesOther [80]bool
		for range random.IntN(20) {
			start := random.Uint64N(60)
			r := &Region{wire.Object{Path: string(rune('a' + random.IntN(2)))}, start, start + 1 + random.Uint64N(19), start}
			space.Add(r)
			for a := r.Start; a < r.Limit; a++ {
				hidesOther[a] = hidesOther[a] || latest[a] != nil && latest[a].Object != r.Object
				latest[a] = r
			}
		}
		for address, want := range latest {
			if got, contested := space.Find(uint64(address)); got != want || hidesOther[address] && !contested {
				t.Fatalf("at %d: %+v, contested %v; want %+v, %v", address, got, contested, want, hidesOther[address])
			}
		}
	}
}

func TestLinesOfProcMaps(t *testing.T) {
	for line, want := range map[string]Region{
		"00400000-00452000 r-xp 00001000 08:02 173521      /opt/my app (deleted)": {wire.Object{Path: "/opt/my app (deleted)"}, 0x400000, 0x452000, 0x1000},
		"7F00-7FFF rw-p 00000000 00:00 0 ":                                        {Start: 0x7f00, Limit: 0x7fff},
		`1000-2000 r-xp 0 fd:01 7 /two\012lines`:                                  {wire.Object{Path: "/two\nlines"}, 0x1000, 0x2000, 0},
		"ffffffffc0000000-ffffffffc0001000 r-xp 0 00:00 0 [ext4]":                 {wire.Object{Path: "[ext4]", Kind: wire.ObjectModule}, 0xffffffffc0000000, 0xffffffffc0001000, 0},
		"ffffffffff600000-ffffffffff601000 r-xp 0 00:00 0 [vsyscall]":             {wire.Object{Path: "[vsyscall]"}, 0xffffffffff600000, 0xffffffffff601000, 0},
	} {
		got, ok := ParseLine(line)
		again, _ := ParseLine(got.Line())
		if !ok || got != want || again != want {
			t.Errorf("%q gives %+v, and then %+v; want %+v", line, got, again, want)
		}
	}
	for _, line := range []string{"", "2000-1000 r-xp 0 00:00 0 /a", "1000-2000 r-xp 0 /a", "1000-2000 r-xp zz 00:00 0 /a"} {
		if _, ok := ParseLine(line); ok {
			t.Errorf("%q was taken", line)
		}
	}
}

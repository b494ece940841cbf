package spool

import (
	"bytes"
	"io"
	"math/rand/v2"
	"testing"

	"github.com/profpipe/profpipe/internal/spill"
)

func TestAnyRangeReadsBackWhateverTheBudget(t *testing.T) {
	source := rand.NewChaCha8([32]byte{})
	random, data := rand.New(source), make([]byte, 9*chunkSize)
	_, _ = source.Read(data)
	for _, budget := range []spill.Bytes{0, 3 * chunkSize, spill.GiB} {
		b := New(budget)
		for written := 0; written < len(data); {
			n, err := b.Write(data[written:min(written+random.IntN(3)*chunkSize/2+random.IntN(2)*999, len(data))])
			written += n
			if err != nil {
				t.Fatal(err)
			}
			start := random.IntN(written + 1)
			got, err := io.ReadAll(io.NewSectionReader(b, int64(start), 1<<40))
			if err != nil || !bytes.Equal(got, data[start:written]) {
				t.Fatalf("budget %d: bytes %d to %d differ (%v)", budget, start, written, err)
			}
		}
		if held := spill.Bytes(len(b.chunks) * chunkSize); held > budget+chunkSize {
			t.Errorf("budget %d: %d bytes are in memory", budget, held)
		}
		b.Close()
	}
}

package spill

import "crypto/sha256"

// Digests remembers the numbers of definitions that a writer has already encoded. It keeps only a digest of each,
// and its user empties it when it is full: what is used again is then defined again. The zero value is empty.
type Digests struct{ numbers map[digest]uint32 }

// digest stands for a definition. At 96 bits, no two will be equal by chance.
type digest [12]byte

const (
	// MostDigests is the same under any budget, so that the output is too.
	MostDigests = 400_000
	// DigestsMemory is what that many take.
	DigestsMemory = 9 * MiB
)

// Intern returns the number of a definition, which is next if it is new.
func (d *Digests) Intern(definition []byte, next uint32) (number uint32, isNew bool) {
	sum := sha256.Sum256(definition)
	key := digest(sum[:])
	if number, known := d.numbers[key]; known {
		return number, false
	}
	if d.numbers == nil {
		d.numbers = map[digest]uint32{}
	}
	d.numbers[key] = next
	return next, true
}

// Len returns the number of definitions.
func (d *Digests) Len() int { return len(d.numbers) }

// Reset forgets them all.
func (d *Digests) Reset() { clear(d.numbers) }

// Outgrows is for a format that may define nothing twice. It reports whether
// there are more definitions than fit in memory, which is never below MostDigests.
func (d *Digests) Outgrows(memory Bytes) bool {
	return d.Len() > MostDigests && Bytes(d.Len())*(DigestsMemory/MostDigests) > memory
}

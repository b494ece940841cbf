package cost

// Summable is a pointer to a value that can be added to, such as a *spill.Totals.
type Summable[V any] interface {
	*V
	Add(V) error
}

// SelfAndTotal adds up two costs for each of some numbered things, which are mostly functions.
// Self is the cost of the stacks that end in it. Total is that of the stacks that it is
// anywhere in, each counted once however often it recurs. The zero value is empty.
type SelfAndTotal[ID ~uint32, V any, P Summable[V]] struct {
	entries []selfAndTotal[V]
	stacks  uint64 // added so far
}

type selfAndTotal[V any] struct {
	lastStack   uint64 // that counted towards total
	total, self V
}

// Add adds the cost of a stack, which has ids in any order and ends in leaf.
func (s *SelfAndTotal[ID, V, P]) Add(ids []ID, leaf ID, cost V) error {
	s.stacks++
	for _, id := range ids {
		entry := s.entry(id)
		if entry.lastStack == s.stacks {
			continue
		}
		entry.lastStack = s.stacks
		if err := P(&entry.total).Add(cost); err != nil {
			return err
		}
	}
	return P(&s.entry(leaf).self).Add(cost)
}

func (s *SelfAndTotal[ID, V, P]) entry(id ID) *selfAndTotal[V] {
	if int(id) >= len(s.entries) {
		s.entries = append(s.entries, make([]selfAndTotal[V], int(id)+1-len(s.entries))...)
	}
	return &s.entries[id]
}

// Of returns the sums for an ID.
func (s *SelfAndTotal[ID, V, P]) Of(id ID) (self, total V) {
	entry := s.entry(id)
	return entry.self, entry.total
}

// Reset empties the sums, and keeps their memory.
func (s *SelfAndTotal[ID, V, P]) Reset() { s.entries = s.entries[:0] }

package runs

// Cost is an amount, with the variance that it has as a sum of independent samples.
type Cost struct{ Amount, Sampling float64 }

// Plus returns the sum of two costs.
func (c Cost) Plus(d Cost) Cost { return Cost{c.Amount + d.Amount, c.Sampling + d.Sampling} }

// Visit receives a call path, root first, whose first shared names equal those of the
// path before. The slice is reused, and must not be changed.
type Visit func(path []NameID, shared int, c Cost)

// Paths is a list of call paths with their costs. A path may occur several times.
// Each is stored as what it adds to the one before, which in sorted order is little.
type Paths struct {
	records
	last []NameID
}

// NewPaths returns an empty list in a Store.
func NewPaths(store *Store) Paths { return Paths{records: records{store: store}} }

// Add appends a path.
func (p *Paths) Add(path []NameID, c Cost) {
	shared := 0
	for shared < min(len(path), len(p.last)) && path[shared] == p.last[shared] {
		shared++
	}
	p.putNumber(uint64(shared))
	p.putNumber(uint64(len(path) - shared))
	for _, id := range path[shared:] {
		p.putNumber(uint64(id))
	}
	p.putFloat(c.Amount)
	p.putFloat(c.Sampling)
	p.endRecord()
	p.last = append(p.last[:shared], path[shared:]...)
}

// Each visits the paths in the order in which they were added.
func (p *Paths) Each(visit Visit) { p.each(nil, visit) }

func (p *Paths) each(to []NameID, visit Visit) {
	p.flush()
	var path []NameID
	p.records.each(func(f *fields) {
		shared := int(f.number())
		path = path[:shared]
		for range f.number() {
			id := NameID(f.number())
			if to != nil {
				id = to[id]
			}
			path = append(path, id)
		}
		amount := f.float()
		visit(path, shared, Cost{amount, f.float()})
	})
}

package wire

// sourceTable holds the sources, which outlast generations. A fleet's recordings can be
// hundreds of thousands, but mostly differ only in their times, so the rest is kept once.
type sourceTable struct {
	records []sourceRecord // entry 0 is the zero value
	headers []Source       // with no times
	indexes map[Source]uint32
	// faults holds the accounts, but for Elapsed, of the few sources that are incomplete.
	faults map[SourceID]Account
}

type sourceRecord struct {
	firstTime, wallTime, elapsed Nanos
	header                       uint32
	hasFirstTime, hasWallTime    bool
}

const maxSources = 1 << 20

func newSourceTable() sourceTable {
	t := sourceTable{indexes: map[Source]uint32{}, faults: map[SourceID]Account{}}
	t.add(Source{})
	return t
}

func (t *sourceTable) add(s Source) {
	record := sourceRecord{
		firstTime: s.FirstTime.Value, hasFirstTime: s.FirstTime.Known,
		wallTime: s.WallTime.Value, hasWallTime: s.WallTime.Known,
	}
	s.FirstTime, s.WallTime = Opt[Nanos]{}, Opt[Nanos]{}
	index, known := t.indexes[s]
	if !known {
		index = uint32(len(t.headers))
		t.indexes[s] = index
		t.headers = append(t.headers, s)
	}
	record.header = index
	t.records = append(t.records, record)
}

func (t *sourceTable) addAccount(id SourceID, more Account) {
	sum := t.account(id)
	sum.Add(more)
	t.records[id].elapsed, sum.Elapsed = sum.Elapsed, 0
	if sum != (Account{}) {
		t.faults[id] = sum
	}
}

func (t *sourceTable) account(id SourceID) Account {
	a := t.faults[id]
	a.Elapsed = t.records[id].elapsed
	return a
}

// Sources returns the number of sources so far, which is also the highest SourceID.
func (t *Tables) Sources() int { return len(t.sources.records) - 1 }

// Source looks up a source.
func (t *Tables) Source(id SourceID) Source {
	record := &t.sources.records[id]
	s := t.sources.headers[record.header]
	s.FirstTime = Opt[Nanos]{record.firstTime, record.hasFirstTime}
	s.WallTime = Opt[Nanos]{record.wallTime, record.hasWallTime}
	return s
}

// Account returns the sum of a source's accounts so far; they are complete only
// at the end of the input. Source 0 has what concerns no single recording.
func (t *Tables) Account(id SourceID) Account { return t.sources.account(id) }

// TotalAccount returns the sum of all accounts so far.
func (t *Tables) TotalAccount() Account {
	var total Account
	for id := range t.sources.records {
		total.Add(t.Account(SourceID(id)))
	}
	return total
}

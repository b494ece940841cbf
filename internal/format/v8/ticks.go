package v8

// A cpuprofile does not say at which line each sample was, but a node says how often each of its lines was hit.
// Its samples are dealt out among the lines in those proportions, so that the cost of each line is right.

// lineTicks is one entry of a node's positionTicks.
type lineTicks struct {
	line   uint32
	ticks  int64
	credit int64 // grows by ticks with each sample, and falls when the line takes one
}

func (t *nodeTable) scanTicks(index nodeIndex) {
	const ticksCost, mostLines, mostTicks = 64, 1 << 10, 1 << 40
	in := t.in
	for range in.Entries {
		var line, ticks int64
		for key := range in.Keys {
			switch string(key) {
			case "line":
				line, _ = in.Int(0)
			case "ticks":
				ticks, _ = in.Int(0)
			}
		}
		if in.OK() && line == int64(uint32(line)) && 0 < ticks && ticks < mostTicks && len(t.ticks[index]) < mostLines {
			t.ticks[index] = append(t.ticks[index], lineTicks{line: uint32(line), ticks: ticks})
			in.Spend(ticksCost)
		}
	}
}

// nextLine returns the line for a node's next sample, or 0 if it lists none.
func (t *nodeTable) nextLine(index nodeIndex) uint32 {
	lines := t.ticks[index]
	if len(lines) == 0 {
		return 0
	}
	best := &lines[0]
	var all int64
	for i := range lines {
		l := &lines[i]
		l.credit += l.ticks
		all += l.ticks
		if i > 0 && l.credit > best.credit {
			best = l
		}
	}
	best.credit -= all
	return best.line
}

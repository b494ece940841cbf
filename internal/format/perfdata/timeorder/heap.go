package timeorder

// head is the next entry of a run. Of equal times, that of the earlier run goes first.
type head struct {
	time, serial uint64
	run          *run
}

func (a *head) before(b *head) bool {
	return a.time < b.time || a.time == b.time && a.serial < b.serial
}

// heap is a binary heap. It is touched for every record, too often for container/heap's interface calls.
type heap []head

func (h *heap) push(v head) {
	*h = append(*h, v)
	for list, i := *h, len(*h)-1; i > 0 && list[i].before(&list[(i-1)/2]); i = (i - 1) / 2 {
		list[i], list[(i-1)/2] = list[(i-1)/2], list[i]
	}
}

func (h *heap) pop() {
	list, last := *h, len(*h)-1
	list[0], list[last] = list[last], head{}
	*h = list[:last]
	h.sink()
}

// sink moves the first entry down to its place.
func (h *heap) sink() {
	list := *h
	for i, child := 0, 1; child < len(list); i, child = child, 2*child+1 {
		if child+1 < len(list) && list[child+1].before(&list[child]) {
			child++
		}
		if !list[child].before(&list[i]) {
			return
		}
		list[i], list[child] = list[child], list[i]
	}
}

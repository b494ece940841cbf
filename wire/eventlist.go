package wire

// DeclaredEvent is an event as the header of a recording lists it.
type DeclaredEvent struct {
	Name, Unit string
	Default    bool // the recording names it as the one to show
}

// EventList is a list of declared events, in the recording's order. It is
// packed into a string so that a [Source] can be compared with ==.
type EventList string

// NewEventList returns the list of the given events.
func NewEventList(events ...DeclaredEvent) EventList {
	if len(events) == 0 {
		return ""
	}
	s := flatSection()
	s.declaredEvents(&events)
	return EventList(s.columns[0].data)
}

// All returns the events of the list.
func (l EventList) All() []DeclaredEvent {
	var events []DeclaredEvent
	if l != "" {
		s := section{decoding: true, flat: true, columns: []column{{data: []byte(l)}}}
		s.declaredEvents(&events)
	}
	return events
}

func (s *section) declaredEvents(list *[]DeclaredEvent) {
	length(s, 0, list)
	for i := range *list {
		event := &(*list)[i]
		s.flags(0, &event.Default)
		s.text(0, &event.Name)
		s.text(0, &event.Unit)
	}
}

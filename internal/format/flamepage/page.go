// Package flamepage draws call trees as flame graphs: an interactive page that
// needs no other file, or a static picture. A profile with two sides is
// coloured by change, and its frames are as wide as both sides together, so
// that paths which vanished stay visible.
//
// The page is the files of the folder assets, joined with its data. Its three trees
// for each event are exact. For a selection, a function in focus or a search
// among folded frames, its script adds up the rows of a subsample.
package flamepage

import (
	"github.com/profpipe/profpipe/internal/profile/annotate"
	"github.com/profpipe/profpipe/internal/profile/calltree"
	"github.com/profpipe/profpipe/internal/profile/subsample"
)

// Heading says what a graph shows. All its strings stay text.
type Heading struct {
	Title    string
	Facts    []Fact
	Warnings []string // reasons to distrust the figures, such as lost samples
}

// Fact is an item below the title, such as the host.
type Fact struct{ Label, Value string }

// Page is an interactive flame graph.
type Page struct {
	Heading
	Graphs  []Graph // the first is shown at first
	Callers bool    // open on the callers view
	// Sample holds what the Rows of the graphs refer to.
	Sample *subsample.Set
}

// Graph is the profile of one event.
type Graph struct {
	Event    string
	Unit     string // of the costs, as in wire.Event
	Facts    []Fact // shown after those of the heading
	Profile  *calltree.Profile
	Rows     *subsample.Series // may be nil
	Listings []Listing
}

// Listing is the annotated source of a function, in one file.
type Listing struct {
	Function calltree.Frame
	annotate.SourceListing
}

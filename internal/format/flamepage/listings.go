package flamepage

import (
	"slices"

	"github.com/profpipe/profpipe/internal/diag/safetext"
)

// listingJSON is the source of a function, as assets/source.js shows it.
type listingJSON struct {
	Function int64      `json:"function"`
	Files    []fileJSON `json:"files"`
}

type fileJSON struct {
	Path    string     `json:"path"`
	Problem string     `json:"problem,omitempty"`
	Lines   []lineJSON `json:"lines"`
}

type lineJSON struct {
	Number   uint32  `json:"number"`
	Text     string  `json:"text,omitempty"`
	Self     float64 `json:"self,omitempty"`
	Total    float64 `json:"total,omitempty"`
	AfterGap bool    `json:"afterGap,omitempty"`
}

func (w *dataWriter) listingsOf(listings []Listing) []listingJSON {
	var all []listingJSON
	for _, listing := range listings {
		function := w.frameCode(listing.Function) / 2
		i := slices.IndexFunc(all, func(l listingJSON) bool { return l.Function == function })
		if i < 0 {
			i = len(all)
			all = append(all, listingJSON{Function: function})
		}
		all[i].Files = append(all[i].Files, fileOf(listing))
	}
	return all
}

func fileOf(listing Listing) fileJSON {
	file := fileJSON{Path: safetext.Line(listing.Path)}
	if listing.Problem != nil {
		file.Problem = safetext.Line(listing.Problem.Error())
	}
	for _, line := range listing.Lines {
		file.Lines = append(file.Lines, lineJSON{line.Number, line.Text, line.Self, line.Total, line.Elided > 0})
	}
	return file
}

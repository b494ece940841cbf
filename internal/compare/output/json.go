package output

import (
	"bytes"
	"encoding/json"
	"iter"
	"strconv"

	"github.com/profpipe/profpipe/internal/compare"
	"github.com/profpipe/profpipe/internal/compare/stats"
	"github.com/profpipe/profpipe/internal/profile/rowkey"
	"github.com/profpipe/profpipe/wire"
)

// number is written with twelve digits, which hides the error of adding floats.
type number float64

func (n number) String() string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(float64(n), 'e', 11, 64), 64)
	if whole := float64(int64(n)); whole == float64(n) {
		rounded = whole
	}
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

func (n number) MarshalJSON() ([]byte, error) { return []byte(n.String()), nil }

func optional(v wire.Opt[float64]) *number {
	if !v.Known {
		return nil
	}
	return new(number(v.Value))
}

func unlessZero(v float64) *number { return optional(wire.Opt[float64]{Value: v, Known: v != 0}) }

// jsonResult is all but the last member, "rows".
type jsonResult struct {
	Regressed  bool         `json:"regressed"`
	Cause      *jsonCause   `json:"cause"`
	Causes     []jsonCause  `json:"causes"`
	Total      *jsonTotal   `json:"total"`
	Detectable *number      `json:"detectable"`
	RunsNeeded *number      `json:"runs_needed"`
	Threshold  number       `json:"threshold"`
	Common     *jsonCommon  `json:"common_slowdown"`
	Noise      stats.Basis  `json:"noise"`
	Warnings   []string     `json:"warnings"`
	Event      string       `json:"event"`
	Unit       string       `json:"unit"`
	By         rowkey.Field `json:"by"`
	Base       jsonSummary  `json:"base"`
	New        jsonSummary  `json:"new"`
}

type jsonCause struct {
	Function string     `json:"function"`
	Path     []string   `json:"path"`
	SpentIn  []string   `json:"spent_in"`
	Growth   number     `json:"growth"`
	Share    *number    `json:"share"`
	Common   bool       `json:"common"`
	File     *string    `json:"file"`
	Line     *number    `json:"line"`
	Lines    []jsonLine `json:"lines"`
}

type jsonLine struct {
	File   string `json:"file"`
	Line   uint32 `json:"line"`
	Base   number `json:"base"`
	New    number `json:"new"`
	Change number `json:"change"`
}

type jsonTotal struct {
	Base        number    `json:"base"`
	New         number    `json:"new"`
	Change      number    `json:"change"`
	Interval    [2]number `json:"interval"`
	Share       *number   `json:"share"`
	Significant bool      `json:"significant"`
	Regressed   bool      `json:"regressed"`
}

type jsonCommon struct {
	Ratio    number    `json:"ratio"`
	Interval [2]number `json:"interval"`
}

type jsonSummary struct {
	Runs    int     `json:"runs"`
	Samples *number `json:"samples"`
	CPUs    *number `json:"cpus"`
	Elapsed *number `json:"elapsed_ns"`
	Idle    number  `json:"idle"`
	Busy    number  `json:"busy"`
}

type jsonRow struct {
	Function string `json:"function"`
	jsonChange
	Total        jsonChange `json:"total"`
	Regressed    bool       `json:"regressed"`
	RenamedFrom  string     `json:"renamed_from,omitempty"`
	LikelyRename bool       `json:"likely_rename,omitempty"`
	Moved        number     `json:"moved,omitempty"`
}

type jsonChange struct {
	Base        number    `json:"base"`
	New         number    `json:"new"`
	Change      number    `json:"change"`
	Interval    [2]number `json:"interval"`
	Share       *number   `json:"share"`
	Tested      number    `json:"tested_change"`
	P           float32   `json:"p"`
	Significant bool      `json:"significant"`
}

func changeOf(r *compare.Result, c compare.Change) jsonChange {
	d := c.Difference()
	return jsonChange{
		Base: number(c.Base), New: number(c.New), Change: number(d),
		Interval: [2]number{number(d - c.Margin), number(d + c.Margin)}, Share: optional(r.Share(d)),
		Tested: number(c.Test.Change), P: float32(c.Test.P), Significant: c.Test.Significant(),
	}
}

func summaryOf(s compare.Summary) jsonSummary {
	return jsonSummary{
		s.Runs, optional(s.Samples), unlessZero(s.CPUs), unlessZero(s.Elapsed), number(s.Idle), number(s.Busy),
	}
}

// rowsOf yields the rows that reach the cutoff.
func rowsOf(r *compare.Result) iter.Seq[jsonRow] {
	return func(yield func(jsonRow) bool) {
		for _, row := range r.Rows {
			if !r.Shows(row.Total) {
				continue
			}
			shown := jsonRow{
				Function: row.Name, jsonChange: changeOf(r, row.Self), Total: changeOf(r, row.Total),
				Regressed: row.Regressed, RenamedFrom: row.OldName, LikelyRename: row.Guessed, Moved: number(row.Moved),
			}
			if !yield(shown) {
				return
			}
		}
	}
}

func causeOf(r *compare.Result, c compare.Cause) jsonCause {
	out := jsonCause{
		Function: c.Function(), Path: c.Path, SpentIn: append([]string{}, c.SpentIn...),
		Growth: number(c.Growth), Share: optional(r.Share(c.Growth)), Common: c.Common,
		Line: unlessZero(float64(c.Line)), Lines: []jsonLine{},
	}
	if c.File != "" {
		out.File = &c.File
	}
	for _, l := range c.Lines {
		out.Lines = append(out.Lines, jsonLine{l.File, l.Line, number(l.Base), number(l.New), number(l.New - l.Base)})
	}
	return out
}

func totalOf(r *compare.Result) *jsonTotal {
	if r.Normalize {
		return nil
	}
	t := r.Total
	return &jsonTotal{
		Base: number(r.Base.Cost), New: number(r.New.Cost), Change: number(t.Change),
		Interval: [2]number{number(t.Low), number(t.High)}, Share: optional(r.Share(t.Change)),
		Significant: t.Significant, Regressed: t.Regressed,
	}
}

func writeJSON(j *Job) error {
	out := jsonResult{
		Regressed: j.Regressed, Causes: []jsonCause{}, Total: totalOf(j.Result), Threshold: number(j.Threshold()),
		Detectable: optional(j.Share(j.Detectable)), RunsNeeded: unlessZero(float64(j.RunsNeeded)),
		Noise: j.Noise, Warnings: append([]string{}, j.Warnings...), Event: j.Event.Name, Unit: j.Unit, By: j.By,
		Base: summaryOf(j.Base), New: summaryOf(j.New),
	}
	for _, c := range j.Causes {
		out.Causes = append(out.Causes, causeOf(j.Result, c))
	}
	if len(out.Causes) > 0 {
		out.Cause = &out.Causes[0]
	}
	if c := j.Common; c.Known {
		out.Common = &jsonCommon{number(c.Ratio), [2]number{number(c.Low), number(c.High)}}
	}
	head, err := indented(out, "")
	if err != nil {
		return err
	}
	j.Out.Write(bytes.TrimSuffix(head, []byte("\n}")))
	return writeRows(j)
}

// writeRows writes the rows one at a time, and ends the object.
func writeRows(j *Job) error {
	const margin = "    "
	j.Out.WriteString(",\n  \"rows\": [")
	separator, end := "\n", "]\n}\n"
	for row := range rowsOf(j.Result) {
		text, err := indented(row, margin)
		if err != nil {
			return err
		}
		j.Out.WriteString(separator + margin)
		j.Out.Write(text)
		separator, end = ",\n", "\n  ]\n}\n"
	}
	_, err := j.Out.WriteString(end)
	return err
}

func indented[T jsonResult | jsonRow](value T, margin string) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent(margin, "  ")
	err := encoder.Encode(value)
	return bytes.TrimSpace(text.Bytes()), err
}

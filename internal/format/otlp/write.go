package otlp

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/format/protobuf"
	"github.com/profpipe/profpipe/internal/format/render"
	"github.com/profpipe/profpipe/internal/profile/cost"
	"github.com/profpipe/profpipe/internal/spill/spool"
	"github.com/profpipe/profpipe/wire"
)

// Write writes one message, with a resource for each process and in it a profile for each event.
func Write(j *render.Job) error {
	g := newGatherer(j)
	defer g.close()
	if err := j.In.Each(g.add); err != nil {
		return err
	}
	j.In.Release()
	shown, err := g.events.All()
	if err != nil {
		return err
	}
	e := &sampleEncoder{gatherer: g, samples: spool.New(j.Memory / 8), outline: newOutline(j.Memory / 16)}
	defer e.samples.Close()
	defer e.outline.close()
	isShown := map[*cost.Group]bool{}
	for _, group := range shown {
		isShown[group] = true
	}
	if err := e.encode(isShown); err != nil {
		return err
	}
	if e.rounded > 0 {
		j.Log.Warnf("OTLP holds whole numbers, so the weights of %s were rounded", diag.Count(e.rounded, "sample"))
	}
	if e.outline.count == 0 { // the protocol wants a profile, even an empty one
		empty := &cost.Group{Event: wire.Event{Name: plainCount.name, Unit: wire.UnitSamples}}
		place, _ := e.groups.Of(empty)
		_ = e.outline.startResource(0, "") // the first cannot fail
		e.outline.startProfile(place)
	}
	w := &writer{sampleEncoder: e, out: j.Out, scope: protobuf.AppendBytes(nil, scopeName, "profpipe")}
	if len(shown) > 1 {
		w.scope = appendPair(w.scope, scopeAttribute, wire.Label{Key: defaultTypeKey, Text: shown[0].Event.Name})
	}
	return w.write()
}

// writer nests the encoded samples in their profiles and resources.
type writer struct {
	*sampleEncoder
	out   *bufio.Writer
	scope []byte

	recordings map[wire.SourceID][]byte // the attributes that the resources of each share
	headers    map[headerKey][]byte
}

type headerKey struct {
	source wire.SourceID
	group  uint32
}

// write puts the dictionary first, so that a file which is cut still has its names.
func (w *writer) write() error {
	if err := w.describeRecordings(); err != nil {
		return err
	}
	var dictionarySize, size int64
	err := w.outline.each(func(resource *outlinedResource) error {
		head, membersSize := w.resourceHead(resource)
		size += int64(len(head)) + membersSize
		return nil
	})
	if err != nil {
		return err
	}
	for _, table := range tableOrder {
		dictionarySize += w.encoded[table].Size()
	}
	if w.err != nil {
		return w.err
	}
	if dictionarySize+size >= maxMessage {
		return errors.New("the profile is over OTLP's limit of 2 GiB; pipe it through prof-agg, or use --split")
	}

	w.out.Write(protobuf.AppendHead(nil, dataDictionary, dictionarySize))
	for _, table := range tableOrder {
		if _, err := io.Copy(w.out, w.encoded[table].Reader()); err != nil {
			return err
		}
	}
	samples := bufio.NewReader(w.samples.Reader())
	return w.outline.each(func(resource *outlinedResource) error {
		head, _ := w.resourceHead(resource)
		w.out.Write(head)
		for _, profile := range resource.Profiles {
			w.out.Write(w.profileHead(resource.Source, profile))
			if _, err := io.CopyN(w.out, samples, profile.Size); err != nil {
				return err
			}
		}
		return nil
	})
}

// profileHead returns what comes before the samples of a profile.
func (w *writer) profileHead(source wire.SourceID, p outlinedProfile) []byte {
	header := w.headers[headerKey{source, p.Group}]
	return append(protobuf.AppendHead(nil, groupMember, int64(len(header))+p.Size), header...)
}

// resourceHead returns what comes before the profiles of a resource, and their size.
func (w *writer) resourceHead(r *outlinedResource) (head []byte, size int64) {
	for _, profile := range r.Profiles {
		size += int64(len(w.profileHead(r.Source, profile))) + profile.Size
	}
	scope := protobuf.AppendBytes(nil, groupDescription, w.scope)
	body := protobuf.AppendBytes(nil, groupDescription, r.Attributes+string(w.recordings[r.Source]))
	body = append(protobuf.AppendHead(body, groupMember, int64(len(scope))+size), scope...)
	return append(protobuf.AppendHead(nil, dataResource, int64(len(body))+size), body...), size
}

// describeRecordings makes the headers and attributes that the resources of each recording share.
// It gives the first recording the gaps of all that have no resource, so that none is lost.
func (w *writer) describeRecordings() error {
	accounts := map[wire.SourceID]wire.Account{}
	w.headers = map[headerKey][]byte{}
	err := w.outline.each(func(resource *outlinedResource) error {
		accounts[resource.Source] = w.tables.Account(resource.Source)
		for _, profile := range resource.Profiles {
			if key := (headerKey{resource.Source, profile.Group}); w.headers[key] == nil {
				w.headers[key] = w.header(resource.Source, w.groups.Values[profile.Group])
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	first := slices.Min(slices.Collect(maps.Keys(accounts)))
	withOthers := accounts[first]
	for source := range wire.SourceID(w.tables.Sources() + 1) {
		if _, ok := accounts[source]; !ok {
			withOthers.Add(w.tables.Account(source))
		}
	}
	accounts[first] = withOthers

	w.recordings = map[wire.SourceID][]byte{}
	for source, account := range accounts {
		var attributes []byte
		if len(accounts) > 1 {
			attributes = appendPair(attributes, resourceAttribute, numberLabel(recordingKey, int64(source)))
		}
		if gaps := strings.Join(cost.Gaps(account), gapSeparator); gaps != "" {
			attributes = appendPair(attributes, resourceAttribute, wire.Label{Key: incompleteKey, Text: gaps})
		}
		w.recordings[source] = attributes
	}
	return nil
}

// header encodes the fields of a profile other than its samples.
func (w *writer) header(source wire.SourceID, group *cost.Group) []byte {
	sampleType := valueType{group.Event.Name, group.FinestUnit()}
	if sampleType == (valueType{plainCount.name, wire.UnitSamples}) {
		sampleType = plainCount
	}
	periodType, period := periodOf(group.Event, sampleType)

	began := max(w.tables.Source(source).WallTime.Value, 0)
	times := w.times[source]
	start := min(cmp.Or(times.start, began), began)
	duration := max(w.tables.Account(source).Elapsed, times.end-start, 0)

	header := protobuf.AppendBytes(nil, profileSampleType, w.valueType(sampleType))
	if start != 0 {
		header = protobuf.AppendFixed64(header, profileTime, uint64(start))
	}
	header = protobuf.AppendBytes(header, profilePeriodType, w.valueType(periodType))
	fields := protobuf.Numbers{profileDuration: uint64(duration), profilePeriod: period}
	return fields.AppendTo(header)
}

// periodOf returns the interval between samples, or 0 where the recording does not say.
func periodOf(e wire.Event, sampleType valueType) (valueType, uint64) {
	const second = 1e9
	switch {
	case e.Period != 0:
		factor := uint64(max(cost.Convert(e.Unit, sampleType.unit).Factor(), 1))
		return sampleType, min(e.Period, math.MaxInt64/factor) * factor
	case e.Frequency != 0 && sampleType.unit == wire.UnitNanoseconds:
		return sampleType, second / e.Frequency
	case e.Frequency != 0 && e.RunningTime && e.Unit == wire.UnitSamples:
		return valueType{"cpu", wire.UnitNanoseconds}, second / e.Frequency
	}
	return sampleType, 0
}

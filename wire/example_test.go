package wire_test

import (
	"bytes"
	"fmt"
	"io"
	"log"

	"github.com/profpipe/profpipe/wire"
)

// keepDeep is a whole stage: it passes on the samples whose stacks have at
// least two frames. A command would give it os.Stdin and os.Stdout.
func keepDeep(in io.Reader, out io.Writer) error {
	w, err := wire.NewWriter(out) // first, so that later stages notice if we fail
	if err != nil {
		return err
	}
	r := wire.NewReader(in)
	deep := wire.NewCache(r.Tables(), func(id wire.StackID) bool {
		return len(r.Tables().Stack(id)) >= 2 // runs once for each stack
	})
	copier := wire.NewCopier(r, w)
	err = r.Each(func(s *wire.Sample) error {
		if !deep.Get(s.Stack) {
			return nil
		}
		return copier.Copy(s)
	})
	if err != nil {
		return err // with no end block, so the whole pipeline fails
	}
	copier.Finish()
	return w.Close()
}

func Example() {
	var recorded, filtered bytes.Buffer
	w, err := wire.NewWriter(&recorded)
	if err != nil {
		log.Fatal(err)
	}
	for _, names := range [][]string{{"parse", "main"}, {"main"}} {
		var frames []wire.FrameID
		for _, name := range names {
			frames = append(frames, w.AddFrame(wire.Frame{Lines: []wire.Line{{Function: w.AddFunction(wire.Function{Name: name})}}}))
		}
		event := w.AddEvent(wire.Event{Name: "cycles", Unit: wire.UnitCount})
		if err := w.Write(&wire.Sample{Event: event, Stack: w.AddStack(frames), Weight: wire.WeightOf(250)}); err != nil {
			log.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		log.Fatal(err)
	}

	if err := keepDeep(&recorded, &filtered); err != nil {
		log.Fatal(err)
	}

	r := wire.NewReader(&filtered)
	t := r.Tables()
	err = r.Each(func(s *wire.Sample) error {
		leaf := t.Frame(t.Stack(s.Stack)[0])
		fmt.Println(t.Function(leaf.Lines[0].Function).Name, s.Weight, t.Event(s.Event).Name)
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output: parse 250 cycles
}

package wire

import (
	"fmt"
	"io"
)

// SetGenerationSize makes generations short, so that small tests cross many.
func (w *Writer) SetGenerationSize(size int) { w.generationSize = size }

// Block is a block as a later version, or a faulty program, might write it.
type Block struct {
	Kind    uint8
	Payload []byte
}

// WriteBlocks writes a stream with the given blocks between its start and its end.
func WriteBlocks(out io.Writer, blocks ...Block) error {
	w := blockWriter{out: out}
	for _, b := range append(append([]Block{{Kind: uint8(startBlock)}}, blocks...), Block{Kind: uint8(endBlock)}) {
		if err := w.write(blockKind(b.Kind), 0, b.Payload); err != nil {
			return err
		}
	}
	return nil
}

// Spell returns the values of an extension as a later version would understand them. A stack is given by its leaf.
func (t *Tables) Spell(e Extension) string {
	var values []string
	for _, v := range e.values() {
		value := v.text
		switch {
		case v.refersToLater():
			value = t.Spell(Extension(v.text))
		case v.refersToOurs():
			value = fmt.Sprint("offset ", t.Frame(t.Leaf(StackID(v.number))).Offset.Value)
		case v.shape == oneNumber:
			value = fmt.Sprint(v.number)
		}
		values = append(values, fmt.Sprintf("%d=%s", v.column, value))
	}
	return fmt.Sprint(values)
}

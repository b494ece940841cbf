package wire

import "io"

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

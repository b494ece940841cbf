package symbolize

// NameAt returns the name of the function at an offset, or "". It counts nothing towards the summary.
func (o *Object) NameAt(offset uint64) string { return o.FunctionAt(offset).Name }

package wire

// Extension holds what a later version stored with a record, and this one does not know.
// Copying a record copies it too. It is empty in all that this version makes.
type Extension string

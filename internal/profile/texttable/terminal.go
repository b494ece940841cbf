package texttable

// Terminal describes the screen that output goes to.
type Terminal struct {
	Width int
	Color bool // false under NO_COLOR
}

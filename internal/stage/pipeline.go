package stage

import "os"

// TellsLaterStages reports whether the stage's warnings are seen together with those of the stage that reads its
// stream, which then need not repeat them. That is not so for a quiet stage, or for a stream that is saved.
func (s *Stage) TellsLaterStages() bool {
	info, err := os.Stdout.Stat()
	return err == nil && !info.Mode().IsRegular() && (s.OutputPath == "" || s.OutputPath == "-") && !s.Log.IsQuiet()
}

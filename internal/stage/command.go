// Package stage is what all the commands share: arguments, inputs, output,
// memory, signals, progress and exit status.
package stage

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"syscall"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/format/ingest"
	"github.com/profpipe/profpipe/internal/format/option"
	"github.com/profpipe/profpipe/internal/spill"
	"github.com/profpipe/profpipe/wire"
	"github.com/urfave/cli/v2"
)

// Command describes a command. Its help, man page and completions all come from this.
type Command struct {
	Name        string
	Summary     string // one line, in lower case, with no full stop
	Arguments   string // such as "[FILE...]"
	Description string // paragraphs, with blank lines between
	Examples    []Example
	Flags       []option.Flag

	ReadsStreams bool // adds --salvage
	WritesStream bool // adds --compress
	// KeepsWarnings puts the warnings in the stream too, as they are about its recordings.
	KeepsWarnings bool

	// Run does the work. It checks its flags before it starts any output.
	Run func(*Stage) error
}

// Example is a command line, and what it does.
type Example struct{ Does, Line string }

// Stage is a running command.
type Stage struct {
	// Args holds the arguments that are not flags, in order.
	Args []string
	Log  *diag.Log
	// OutputPath is the value of -o, or "" for stdout.
	OutputPath string

	budget        spill.Bytes
	quiet         bool
	salvage       bool
	keepsWarnings bool
	compression   int
	interrupt     *interrupt
	progress      *progress
	stdinOpened   bool
	readers       []*wire.Reader
	files         inputFiles
	flagsGiven    []string
}

// version is set by the linker in a release.
var version string

// Version returns the version of the commands.
func Version() string {
	if info, ok := debug.ReadBuildInfo(); version == "" && ok {
		return info.Main.Version
	}
	return version
}

// Main runs the command with the process's arguments, and exits.
func Main(c *Command) {
	s := &Stage{compression: wire.DefaultCompression, keepsWarnings: c.KeepsWarnings, interrupt: watchSignals()}
	err := s.run(c, os.Args[1:])
	if s.Log == nil {
		s.Log = diag.New(os.Stderr, c.Name, false)
	}
	s.progress.stop()
	for _, r := range s.readers {
		ingest.WarnOfDropped(s.Log, r)
	}
	s.Log.Flush()
	os.Exit(int(s.conclude(c, err)))
}

// conclude says why the command ends, and returns its status.
func (s *Stage) conclude(c *Command, err error) diag.Status {
	status := diag.StatusOf(err)
	switch {
	case status == diag.StatusFailed && errors.Is(err, syscall.EPIPE):
		// The next stage has all it wants, as with head, or reports its own failure.
		status = diag.StatusDone
	case status == diag.StatusUsage:
		s.Log.Error(fmt.Errorf("%w (see %s --help)", err, c.Name))
	case err != nil:
		s.Log.Error(err)
	}
	if s.interrupt.happened() {
		return diag.StatusInterrupted
	}
	return status
}

func (s *Stage) run(c *Command, args []string) error {
	var help, showVersion bool
	var manual string
	flags := slices.Concat(s.files.watch(c.Flags),
		option.Grouped("Output, memory and messages", append(s.commonFlags(c),
			option.Switch("help,h", "show this help", &help), option.Switch("version", "show the version",
				&showVersion))...))
	hidden := option.Text("manual", "", &manual)

	ordered, err := s.reorder(append(flags, hidden), args)
	if err != nil {
		return err
	}
	var invalid error
	app := newApp(c, append(flags, hidden), &invalid)
	app.Action = func(*cli.Context) error {
		switch {
		case help:
			return writeManual(c, flags, "help")
		case manual != "":
			return writeManual(c, flags, manual)
		case showVersion:
			_, err := fmt.Printf("%s %s (stream format %d)\n", c.Name, Version(), wire.Version)
			return err
		}
		s.Log = diag.New(os.Stderr, c.Name, s.quiet)
		if err := s.limitMemory(); err != nil {
			return err
		}
		return c.Run(s)
	}
	err = app.Run(append([]string{c.Name}, ordered...))
	return cmp.Or(invalid, err)
}

func (s *Stage) commonFlags(c *Command) []option.Flag {
	flags := []option.Flag{
		option.Value("output,o", "write to `FILE`, which appears whole or not at all (default: stdout)", s.setOutput),
	}
	if c.WritesStream {
		flags = append(flags, option.Int("compress",
			"zstd `LEVEL` of the output, from 0 (none) to 19; raise it for a slow link (default: 1)",
			wire.NoCompression, wire.BestCompression, &s.compression))
	}
	if c.ReadsStreams {
		flags = append(flags,
			option.Switch("salvage", "use the whole blocks of a cut or corrupt stream, and warn", &s.salvage))
	}
	return append(flags,
		option.Value("memory",
			"keep peak memory under `SIZE`, spilling to TMPDIR; at least 64M (default: $PROF_MEMORY, or 256M)",
			s.setBudget),
		option.Switch("quiet,q", "print no warnings, notes or progress", &s.quiet))
}

func (s *Stage) setOutput(path string) error {
	switch path {
	case "":
		return errors.New("the name is empty")
	case "-":
		path = ""
	}
	s.OutputPath = path
	return nil
}

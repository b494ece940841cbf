package framemark

import (
	"strings"
	"testing"

	"github.com/profpipe/profpipe/wire"
	"pgregory.net/rapid"
)

func TestMarks(t *testing.T) {
	for text, want := range map[string]Frame{
		"read_[k]":                     {Name: "read", Mode: wire.ModeKernel},
		"read+0x1c_[k]":                {Name: "read", Mode: wire.ModeKernel},
		"read+0x1c/0x90":               {Name: "read"},
		"read+28":                      {Name: "read"},
		"operator+++0x4":               {Name: "operator++"},
		"wake_[w]":                     {Name: "wake"},
		"A.run_[0]":                    {Name: "A.run", Kind: wire.FrameInterpreted, Managed: true},
		"A.run_[1]":                    {Name: "A.run", Kind: wire.FrameBaseline, Managed: true},
		"A.run:17_[j]":                 {Name: "A.run", Kind: wire.FrameJIT, Managed: true, Line: 17},
		"A.run_[j]_[i]":                {Name: "A.run", Kind: wire.FrameInlined, Managed: true},
		"JS:*f /opt/a.js:3_[j]":        {Name: "JS:*f /opt/a.js:3", Kind: wire.FrameJIT, Managed: true},
		"load (app.py:42)":             {Name: "load", File: "app.py", Line: 42},
		"load (app.py)":                {Name: "load", File: "app.py"},
		`f (C:\Apps (x86)\a.py:7)`:     {Name: "f", File: `C:\Apps (x86)\a.py`, Line: 7},
		"<module> (<frozen runpy>:88)": {Name: "<module>", File: "<frozen runpy>", Line: 88},
		"block in run - /opt/a.rb:9":   {Name: "block in run", File: "/opt/a.rb", Line: 9},
		"/opt/a.py:Store.get:5":        {Name: "/opt/a.py:Store.get", File: "/opt/a.py", Line: 5},
	} {
		want.Suffix = text[len(want.Name):]
		if got := Parse(text); got != want {
			t.Errorf("%s: got %+v, want %+v", text, got, want)
		}
	}
}

func TestNamesThatOnlyLookMarked(t *testing.T) {
	for _, name := range []string{
		"_[k]", "table_[x]", "operator+", "clang++14", "a + 1", "+0x10", "kworker/0:1", "f(a:1)", "thread (4101)",
		"job (12:30)", "f (anonymous namespace)", "void (*)(int)", "(a.py:1)",
	} {
		if got := Parse(name); got != (Frame{Name: name}) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestNoTextIsLost(t *testing.T) {
	piece := rapid.SampledFrom([]string{"f", "_[k]", "_[0]", "+", "0x1", "7", " (", ")", ":", "a.py", " - ", "/"})
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(piece, 1, 8).Draw(t, "pieces"), "")
		if f := Parse(text); f.Name == "" || f.Name+f.Suffix != text {
			t.Fatalf("%q gives %+v", text, f)
		}
	})
}

package match

import "testing"

func TestCanonical(t *testing.T) {
	for name, want := range map[string]string{
		"parse.isra.0":                       "parse",
		"parse.constprop.2.isra.0.cold":      "parse",
		"parse.part.1":                       "parse",
		"parse.llvm.12345678901234":          "parse",
		"parse.__uniq.1234.llvm.5":           "parse",
		"ns::f(int) [clone .isra.0]":         "ns::f(int)",
		"ns::f (.llvm.123)":                  "ns::f",
		"app::run::h0123456789abcdef":        "app::run",
		"app::run::h0123456789abcdef.llvm.7": "app::run",
		"_ZN3app3run17h0123456789abcdefE":    "_ZN3app3runE",
		"core[1a2b3c4d5e6f7a8b]::fmt::write": "core::fmt::write",
		"memcpy@@GLIBC_2.14":                 "memcpy",
		"read+0x1f":                          "read",
		"schedule_[k]":                       "schedule",
		"0x55d0c0de1248":                     "[unknown]",
		"App$$Lambda$42/0x0000000800c0b.run": "App$$Lambda.run",
		"JS:*render app.js:3":                "JS:render app.js",
		"Foo$$Lambda$14+0x0000f.123.run":     "Foo$$Lambda.run",
		"Foo$$Lambda/0x0f.accept":            "Foo$$Lambda.accept",
		"LambdaForm$MH+0x0f.109.invoke":      "LambdaForm$MH.invoke",
		"load (app/worker.py:42)":            "load",
		// These only look alike.
		"memcpy@plt":        "memcpy@plt",
		"main.main.func1.2": "main.main.func1.2",
		"bytes.clone":       "bytes.clone",
		"main.part":         "main.part",
		"sha256::hash":      "sha256::hash",
		".isra.0":           ".isra.0",
	} {
		if got := canonical(name); got != want {
			t.Errorf("canonical(%q) = %q, want %q", name, got, want)
		}
	}
}

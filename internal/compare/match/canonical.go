// Package match gives the functions of two sides one set of names. It drops what differs
// between two builds or runs of one function, and applies the user's aliases.
package match

import (
	"regexp"
	"strings"
	"sync"

	"github.com/profpipe/profpipe/internal/format/framemark"
	"github.com/profpipe/profpipe/internal/profile/callpath"
)

// buildMarks matches what a compiler, linker or JIT adds to a name, and changes from build to build or run to run.
var buildMarks = sync.OnceValue(func() *regexp.Regexp {
	const clone = `\.(?:isra|constprop|part|cold|llvm|lto_priv|clone|specialized|localalias|__uniq|__part)\.[0-9]+`
	return regexp.MustCompile(strings.Join([]string{
		` \[clone \.[^\]]*\]`, ` \((?:` + clone + `|\.cold)+\)`, // as demanglers write them
		`(?:` + clone + `)+(?:\.cold|\.localalias)?$`, `\.localalias$`,
		`::h[0-9a-f]{16}\b`,              // Rust's legacy hash
		`@@?[A-Z][A-Z0-9]*_[A-Z0-9_.]+$`, // a symbol's version
	}, "|"))
})

// serials matches a number within a name, after the group that is kept.
var serials = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(strings.Join([]string{
		`(\w)\[[0-9a-f]{12,16}\]`,     // a crate's hash in Rust's v0 names
		`^(_ZN.*)17h[0-9a-f]{16}(E)$`, // Rust's legacy hash, not demangled
		// The JVM's lambdas and hidden classes
		`(\$\$Lambda|LambdaForm\$[A-Z]+)(?:\$[0-9]+)?(?:[/.+](?:0x[0-9a-f]+|[0-9]+)\b)*`,
		`^(JS:|LazyCompile:|Function:)[*~^+]`, // V8's tiers
		`(\.[cm]?[jt]sx?)(?::[0-9]+){1,2}$`,   // V8's line and column
	}, "|"))
})

// canonical returns a function's name without the marks of one build.
func canonical(name string) string {
	// Readers of text have taken these marks off, but they last in what other tools converted.
	name = framemark.Parse(name).Name
	if digits, ok := strings.CutPrefix(name, "0x"); ok && strings.Trim(digits, "0123456789abcdefABCDEF") == "" {
		return callpath.Unknown
	}
	// Regular expressions are slow, and most names have neither a mark's digits nor its brackets.
	if !strings.ContainsAny(name, "0123456789[(@:") && !strings.HasSuffix(name, ".localalias") {
		return name
	}
	for {
		shorter := buildMarks().ReplaceAllString(name, "")
		if shorter == name || shorter == "" {
			break
		}
		name = shorter
	}
	if strings.ContainsAny(name, "[$:") || strings.HasPrefix(name, "_ZN") {
		name = serials().ReplaceAllString(name, "$1$2$3$4$5$6")
	}
	return name
}

// ordinals matches the number by which a compiler tells the closures of a function apart, after the group that is kept.
var ordinals = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(strings.Join([]string{
		`(#)[0-9]+\}`,         // g++'s lambdas, and Rust's closures
		`(\$_|'lambda)[0-9]*`, // clang's lambdas
		`(\.func|\.gowrap|\.deferwrap|-range)[0-9]+(?:\.[0-9]+)*`, // Go
		`(\$)[0-9]+\b`, // Java's lambdas and anonymous classes
	}, "|"))
})

// Family returns a closure's name without its number, or "" for another function.
// A closure that is added or removed renumbers those after it, so a number does not say which one it is.
func Family(name string) string {
	if !strings.ContainsAny(name, "0123456789'") || !ordinals().MatchString(name) {
		return ""
	}
	return ordinals().ReplaceAllString(name, "$1$2$3$4")
}

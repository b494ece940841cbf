package format

import (
	"cmp"
	"slices"

	"github.com/profpipe/profpipe/internal/diag"
	"github.com/profpipe/profpipe/internal/format/codec"
	"github.com/profpipe/profpipe/internal/format/option"
	"github.com/profpipe/profpipe/internal/format/render"
)

// ReadFlags returns the flags of prof-read that belong to particular formats.
func (t Table) ReadFlags() []option.Flag {
	var flags []option.Flag
	for _, f := range t {
		flags = append(flags, f.ReadFlags...)
	}
	return joinNamesakes(flags)
}

// WriteFlags returns the flags of prof-write that only some formats honour. The shared ones fill in o.
func (t Table) WriteFlags(o *render.Options) []option.Flag {
	flags := option.Grouped("What to show", o.Flags(render.AllShared)...)
	for _, f := range t {
		flags = append(flags, option.Grouped("For particular formats", f.WriteFlags...)...)
	}
	return joinNamesakes(flags)
}

// joinNamesakes makes one flag of those that share a name, as --by does in a report and in CSV.
func joinNamesakes(flags []option.Flag) []option.Flag {
	var joined []option.Flag
	for _, flag := range flags {
		i := slices.IndexFunc(joined, flag.SameName)
		if i < 0 {
			joined = append(joined, flag)
			continue
		}
		setEarlier := joined[i].Set
		joined[i].Set = func(text string) error { return cmp.Or(setEarlier(text), flag.Set(text)) }
	}
	return joined
}

// CheckReadFlags returns a usage error if a flag was given that belongs to other readers than f.
func (t Table) CheckReadFlags(f *codec.Format, given func(name string) bool) error {
	return checkFlags(f, t.ReadFlags(), f.ReadFlags, given)
}

// UnusedReadFlags returns the names of the given flags that none of the formats which were read has.
func (t Table) UnusedReadFlags(read map[string]bool, given func(name string) bool) []string {
	used := slices.DeleteFunc(slices.Clone(t), func(f *codec.Format) bool { return !read[f.Name] }).ReadFlags()
	return unhonoured(t.ReadFlags(), used, given)
}

// CheckWriteFlags returns a usage error if a flag was given that f's writer does not honour.
func (t Table) CheckWriteFlags(f *codec.Format, given func(name string) bool) error {
	var unused render.Options
	return checkFlags(f, t.WriteFlags(&unused), append(unused.Flags(f.Shared), f.WriteFlags...), given)
}

func checkFlags(f *codec.Format, all, honoured []option.Flag, given func(name string) bool) error {
	if names := unhonoured(all, honoured, given); len(names) > 0 {
		return diag.Usagef("--%s has no meaning for the format %s", names[0], f.Name)
	}
	return nil
}

// unhonoured returns the names of the flags that were given, but are not among those honoured.
func unhonoured(all, honoured []option.Flag, given func(name string) bool) (names []string) {
	for _, flag := range all {
		if given(flag.Name()) && !slices.ContainsFunc(honoured, flag.SameName) {
			names = append(names, flag.Name())
		}
	}
	return names
}

package mangled

import "testing"

func TestRustKeepsItsUnderscores(t *testing.T) {
	const hash = "17h5c1e09a7d3b2f468E"
	for symbol, want := range map[string]string{
		"_ZN4demo5_step" + hash:                     "demo::_step",
		"_ZN4demo12__rust_begin" + hash + ".llvm.7": "demo::__rust_begin",
		"_ZN4demo1_5visit" + hash + "@plt":          "demo::_::visit@plt",
		"_ZN4demo12caf$ue9$_two" + hash:             "demo::café_two",
		"_ZN4demo4step17h0000000000000011E":         "demo::step",
		"_ZN4demo17h5c1e09a7d3b2f468Ev":             "demo::h5c1e09a7d3b2f468", // C++
		"_RNvCs1234_4demo5__step":                   "demo::_step",

		"_ZN42_$LT$demo..Grid$u20$as$u20$demo..Shape$GT$4area" + hash: "<demo::Grid as demo::Shape>::area",
		"_ZN4demo4main28_$u7b$$u7b$closure$u7d$$u7d$" + hash:          "demo::main::{{closure}}",
	} {
		if got := Short.Demangle(symbol); got != want {
			t.Errorf("%s gives %s, want %s", symbol, got, want)
		}
	}
}

func TestJavaSignatures(t *testing.T) {
	for _, c := range []struct{ signature, name, parameters string }{
		{"Ljava/lang/String;indexOf(I)I", "java.lang.String.indexOf", "(int)"},
		{"Lshop/Cart$Line;matches([LLine;J[[B)Z", "shop.Cart$Line.matches", "(Line[], long, byte[][])"},
		{"LMain;<init>()V", "Main.<init>", "()"},
		{"LazyCompile:f(a;b)", "LazyCompile:f(a;b)", ""},
		{"LMain;run(I", "LMain;run(I", ""},
		{"LMain;run(Q)V", "LMain;run(Q)V", ""},
	} {
		short, full := Short.Demangle(c.signature), Full.Demangle(c.signature)
		if short != c.name || full != c.name+c.parameters {
			t.Errorf("%s gives %s and %s", c.signature, short, full)
		}
	}
}

func TestAsScope(t *testing.T) {
	if got := AsScope("_ZNK5words7Counter3addEi"); got != "words::Counter::add(int) const" {
		t.Errorf("got %s", got)
	}
}

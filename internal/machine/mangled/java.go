package mangled

import "strings"

// looksLikeJava is a quick test for the way in which perf's JVMTI library names a method:
// its class's signature, its name and its descriptor, as in Ljava/lang/String;indexOf(I)I.
func looksLikeJava(name string) bool {
	return strings.HasPrefix(name, "L") && strings.Contains(name, ";") && strings.Contains(name, ")")
}

// demangleJava gives java.lang.String.indexOf, with (int) in the full style, or else the signature.
func (s Style) demangleJava(signature string) string {
	class, rest := cutJavaType(signature)
	method, descriptor, _ := strings.Cut(rest, "(")
	var parameters []string
	for !strings.HasPrefix(descriptor, ")") {
		var parameter string
		parameter, descriptor = cutJavaType(descriptor)
		if parameter == "" {
			return signature
		}
		parameters = append(parameters, parameter)
	}
	result, rest := cutJavaType(descriptor[1:])
	if class == "" || method == "" || result == "" || rest != "" {
		return signature
	}
	if s == Short {
		return class + "." + method
	}
	return class + "." + method + "(" + strings.Join(parameters, ", ") + ")"
}

var javaPrimitives = map[byte]string{
	'B': "byte", 'C': "char", 'D': "double", 'F': "float", 'I': "int",
	'J': "long", 'S': "short", 'Z': "boolean", 'V': "void",
}

// cutJavaType reads one type of a descriptor (JVM specification, section 4.3). It gives "" if there is none.
func cutJavaType(descriptor string) (name, rest string) {
	element := strings.TrimLeft(descriptor, "[")
	if element == "" {
		return "", ""
	}
	name, rest = javaPrimitives[element[0]], element[1:]
	if element[0] == 'L' {
		path, after, isClosed := strings.Cut(rest, ";")
		if isClosed {
			name, rest = strings.ReplaceAll(path, "/", "."), after
		}
	}
	if name == "" {
		return "", ""
	}
	return name + strings.Repeat("[]", len(descriptor)-len(element)), rest
}

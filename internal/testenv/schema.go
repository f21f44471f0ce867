package testenv

import (
	"bytes"
	"sync"

	"github.com/dlclark/regexp2"
	"github.com/santhosh-tekuri/jsonschema/v6"
)

var schemas sync.Map

// Validate checks a document against schemas/<name>.schema.json.
func Validate(name string, document []byte) error {
	compile, _ := schemas.LoadOrStore(name, sync.OnceValues(func() (*jsonschema.Schema, error) {
		compiler := jsonschema.NewCompiler()
		compiler.UseRegexpEngine(compileECMA)
		return compiler.Compile(Project("schemas", name+".schema.json"))
	}))
	schema, err := compile.(func() (*jsonschema.Schema, error))()
	if err != nil {
		return err
	}
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(document))
	if err != nil {
		return err
	}
	return schema.Validate(value)
}

// ecmaRegexp has the lookaheads that Go's own regexp lacks.
type ecmaRegexp struct{ *regexp2.Regexp }

func (r ecmaRegexp) MatchString(s string) bool {
	matched, err := r.Regexp.MatchString(s)
	return matched && err == nil
}

func compileECMA(pattern string) (jsonschema.Regexp, error) {
	compiled, err := regexp2.Compile(pattern, regexp2.ECMAScript)
	return ecmaRegexp{compiled}, err
}

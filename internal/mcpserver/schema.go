package mcpserver

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"apnea/internal/state"
)

// schemaOf describes a request by the tags that the CLI binds too.
func schemaOf[Req any]() (*jsonschema.Resolved, error) {
	schema, err := jsonschema.For[Req](&jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[state.Kind]():  enum(state.Kinds()),
		reflect.TypeFor[state.Mode]():  enum(state.Modes()),
		reflect.TypeFor[startAction](): enum([]startAction{actionStart, actionResume}),
		reflect.TypeFor[state.Role]():  enum(state.Workers()),
	}})
	if err != nil {
		return nil, fmt.Errorf("describe %s: %w", reflect.TypeFor[Req](), err)
	}
	for _, field := range reflect.VisibleFields(reflect.TypeFor[Req]()) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if property := schema.Properties[name]; property != nil {
			property.Description = field.Tag.Get("help")
			// Some model APIs refuse a list of types, such as ["null", "integer"].
			if n := len(property.Types); n > 0 {
				property.Type = property.Types[n-1]
				property.Types = nil
			}
		}
	}
	// Whether a goal is needed depends on the action, and the operation says so.
	schema.Required = slices.DeleteFunc(schema.Required, func(name string) bool { return name == "goal" })
	return schema.Resolve(nil)
}

func enum[S ~string](values []S) *jsonschema.Schema {
	schema := &jsonschema.Schema{Type: "string"}
	for _, value := range values {
		schema.Enum = append(schema.Enum, string(value))
	}
	return schema
}

// decode takes a null argument as one that was left out, as models mean it.
func decode[Req any](schema *jsonschema.Resolved, arguments json.RawMessage, req *Req) error {
	if len(arguments) == 0 {
		arguments = json.RawMessage("{}")
	}
	given := map[string]any{}
	if err := json.Unmarshal(arguments, &given); err != nil {
		return err
	}
	maps.DeleteFunc(given, func(_ string, value any) bool { return value == nil })
	if err := schema.Validate(given); err != nil {
		return err
	}
	return json.Unmarshal(arguments, req)
}

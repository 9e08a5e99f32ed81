// Prints the keys and types of gNMIc's outputs, inputs and processors, as its own structs have them.
package main

import (
	"encoding/json"
	"log"
	"os"
	"reflect"
	"strings"
	"time"

	"github.com/openconfig/gnmic/pkg/formatters"
	_ "github.com/openconfig/gnmic/pkg/formatters/all"
	"github.com/openconfig/gnmic/pkg/inputs"
	_ "github.com/openconfig/gnmic/pkg/inputs/all"
	"github.com/openconfig/gnmic/pkg/outputs"
	_ "github.com/openconfig/gnmic/pkg/outputs/all"
)

// pointee follows plain and atomic pointers.
func pointee(t reflect.Type) reflect.Type {
	switch {
	case t.Kind() == reflect.Pointer:
		return pointee(t.Elem())
	case t.PkgPath() == "sync/atomic" && strings.HasPrefix(t.Name(), "Pointer["):
		// Its first field is an empty array of pointers, which is there to carry the type.
		return pointee(t.Field(0).Type.Elem())
	}
	return t
}

// configOf finds the struct that an output or an input decodes its settings into.
func configOf(plugin reflect.Type) reflect.Type {
	plugin = pointee(plugin)
	if field, found := plugin.FieldByName("cfg"); found {
		return field.Type
	}
	if field, found := plugin.FieldByName("state"); found {
		return configOf(field.Type)
	}
	log.Fatalf("%v has no settings", plugin)
	return nil
}

// shape gives a scalar as its name, a list as a list of one, and a map as an object with the key "*".
func shape(t reflect.Type) any {
	t = pointee(t)
	zero := reflect.Zero(t)
	switch kind := t.Kind(); {
	case t == reflect.TypeFor[time.Duration]():
		return "duration"
	case kind == reflect.String:
		return "string"
	case kind == reflect.Bool:
		return "boolean"
	case zero.CanInt(), zero.CanUint(), zero.CanFloat():
		return "number"
	case kind == reflect.Slice:
		return []any{shape(t.Elem())}
	case kind == reflect.Map:
		return map[string]any{"*": shape(t.Elem())}
	case kind == reflect.Struct:
		return fields(t)
	}
	return "any"
}

func fields(t reflect.Type) map[string]any {
	found := map[string]any{}
	for field := range t.Fields() {
		key, options, _ := strings.Cut(field.Tag.Get("mapstructure"), ",")
		switch {
		case strings.Contains(options, "squash"):
			for key, value := range fields(pointee(field.Type)) {
				found[key] = value
			}
		case !field.IsExported(), field.Anonymous, key == "-":
		case key == "":
			found[strings.ToLower(field.Name)] = shape(field.Type)
		default:
			found[key] = shape(field.Type)
		}
	}
	return found
}

func main() {
	all := map[string]map[string]any{"outputs": {}, "inputs": {}, "processors": {}}
	for name, create := range outputs.Outputs {
		all["outputs"][name] = shape(configOf(reflect.TypeOf(create())))
	}
	for name, create := range inputs.Inputs {
		all["inputs"][name] = shape(configOf(reflect.TypeOf(create())))
	}
	for name, create := range formatters.EventProcessors {
		all["processors"][name] = shape(reflect.TypeOf(create()))
	}
	// The Output resource does not offer these.
	for _, name := range []string{"asciigraph", "gnmi", "snmp"} {
		delete(all["outputs"], name)
	}
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetIndent("", " ")
	if err := encoder.Encode(all); err != nil {
		log.Fatal(err)
	}
}

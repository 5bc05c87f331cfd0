package tables

import (
	"context"
	"encoding/json" //nolint:depguard // gojq keeps a number exact only as this package's Number
	"errors"
	"strings"

	"github.com/itchyny/gojq"

	"agentstack-sidecar/mcpclient"
)

// A Filter is a jq program. It can read no file and no environment variable.
type Filter struct{ code *gojq.Code }

// ParseFilter compiles a jq program.
func ParseFilter(program string) (*Filter, error) {
	query, err := gojq.Parse(program)
	var code *gojq.Code
	if err == nil {
		code, err = gojq.Compile(query)
	}
	if err != nil {
		return nil, invalid("The --jq program cannot be read: %w.", err)
	}
	return &Filter{code}, nil
}

// Apply returns the filter's results for a JSON text, each as compact JSON.
func (f *Filter) Apply(ctx context.Context, input string) (results []string, err error) {
	decoder := json.NewDecoder(strings.NewReader(input))
	decoder.UseNumber()
	var value any
	if err := decoder.Decode(&value); err != nil {
		return nil, invalid("--jq needs JSON: %w.", err)
	}
	for outputs := f.code.RunWithContext(ctx, value); ; {
		output, ok := outputs.Next()
		err, _ := output.(error)
		switch halt, isHalt := errors.AsType[*gojq.HaltError](err); {
		case !ok || (isHalt && halt.Value() == nil):
			return results, nil
		case ctx.Err() != nil:
			return nil, mcpclient.Interrupted(ctx)
		case err != nil:
			return nil, invalid("The --jq program failed: %s.", mcpclient.Line(err.Error(), 400))
		case len(results) == 10*mcpclient.MaxRows:
			return nil, invalid("The --jq program has over %d results.", len(results))
		}
		text, _ := gojq.Marshal(output) // it fails for no value that a program can make
		results = append(results, string(text))
	}
}

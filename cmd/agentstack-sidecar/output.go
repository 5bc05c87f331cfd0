package main

import (
	"bytes"
	"context"
	"errors"
	"os"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"

	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/server/tables"
)

var errTwoFormats = errors.New("--json and --format disagree")

// output holds the flags that shape what get and call print.
type output struct {
	formatName, jq string
	fields         []string

	format   tables.Format
	filter   *tables.Filter
	onlyJSON bool // --json was given
}

func (o *output) addJQFlag(command *cobra.Command) {
	command.Flags().StringVar(&o.jq, "jq", "", "print what this jq program makes of the JSON; a string is printed bare")
}

func (o *output) addFlags(command *cobra.Command) {
	o.addJQFlag(command)
	command.Flags().StringVar(&o.formatName, "format", "", strings.Join(tables.Formats(), ", ")+" (default json)")
	command.Flags().StringSliceVar(&o.fields, "fields", nil, "keep only these fields of each row, such as email,data.level")
	_ = command.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(tables.Formats(), cobra.ShellCompDirectiveNoFileComp)) // the flag exists
}

// prepare checks the flags, which must happen before anything is sent.
func (o *output) prepare(onlyJSON bool) (err error) {
	if o.format = tables.JSON; o.formatName != "" {
		if o.format, err = tables.ParseFormat(o.formatName); err != nil {
			return err
		}
	}
	if o.onlyJSON = onlyJSON; onlyJSON && o.format != tables.JSON {
		return errTwoFormats
	}
	if o.jq != "" {
		o.filter, err = tables.ParseFilter(o.jq)
	}
	return err
}

// wantsRows reports whether the flags take the value for a list of rows.
func (o *output) wantsRows() bool { return o.format != tables.JSON || o.fields != nil }

// printRows prints a list.
func (o *output) printRows(ctx context.Context, rows []string) error {
	if o.filter != nil {
		return o.print(ctx, "["+strings.Join(rows, ",")+"]")
	}
	return tables.Write(safeOut(), rows, o.format, o.fields)
}

// print prints any JSON. The jq program comes first; its results, or the items of its only one, are the rows.
func (o *output) print(ctx context.Context, text string) (err error) {
	results := []string{text}
	if o.filter != nil {
		if results, err = o.filter.Apply(ctx, text); err != nil {
			return err
		}
	}
	if o.wantsRows() {
		if len(results) == 1 && gjson.Parse(results[0]).IsArray() {
			items := gjson.Parse(results[0]).Array()
			results = make([]string, len(items))
			for i, item := range items {
				results[i] = item.Raw
			}
		}
		return tables.Write(safeOut(), results, o.format, o.fields)
	}
	var lines bytes.Buffer
	for _, result := range results {
		if result[0] == '"' && !o.onlyJSON {
			result = gjson.Parse(result).Str
		} else if isTerminal(os.Stdout) {
			result = strings.TrimSuffix(rawjson.Format(jsontext.Value(result)), "\n")
		}
		lines.WriteString(result + "\n")
	}
	_, err = lines.WriteTo(safeOut())
	return err
}

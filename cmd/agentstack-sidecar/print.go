package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/term"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"

	"agentstack-sidecar/mcpclient/rawjson"
)

// print prints a result: its value with --json, and otherwise its text.
func (a *app) print(value any, text string) error {
	if a.json {
		return printJSON(value)
	}
	return printText(text)
}

// printJSON prints a value, and keeps raw JSON in it as it is spelled.
func printJSON(value any) error {
	if err := json.MarshalWrite(safeOut(), value, rawjson.Verbatim, jsontext.WithIndent("  "), json.Deterministic(true)); err != nil {
		return err
	}
	_, err := fmt.Println()
	return err
}

// printText prints text, if there is any, so that it ends with a line break.
func printText(text string) (err error) {
	if text != "" {
		_, err = fmt.Fprintln(safeOut(), strings.TrimSuffix(text, "\n"))
	}
	return err
}

// remark prints a message, if there is one, out of the way of a pipe.
func remark(message string) {
	if message != "" {
		fmt.Fprintln(os.Stderr, printable(message))
	}
}

// safeOut is standard output, on which no text can command a terminal.
func safeOut() io.Writer {
	if !isTerminal(os.Stdout) {
		return os.Stdout
	}
	return transform.NewWriter(os.Stdout, runes.Map(printableRune))
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// printable replaces what a terminal would take as a command.
func printable(text string) string { return strings.Map(printableRune, text) }

func printableRune(r rune) rune {
	if unicode.IsControl(r) && r != '\n' && r != '\t' {
		return unicode.ReplacementChar
	}
	return r
}

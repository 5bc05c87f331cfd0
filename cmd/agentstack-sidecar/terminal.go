package main

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"
	"unicode"

	"github.com/atotto/clipboard"
	"github.com/pkg/browser"
	"golang.org/x/term"

	"agentstack-sidecar/server/session"
	"agentstack-sidecar/server/wire"
)

// terminal is the command line's way of asking and showing. It asks on standard
// error, and only when standard input is a terminal.
type terminal struct {
	in, out *os.File
	lines   *bufio.Reader
}

func (a *app) terminal() *terminal {
	return &terminal{in: a.in, out: a.errOut, lines: bufio.NewReader(a.in)}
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

func (t *terminal) ask(ctx context.Context, prompt string, secret bool) (string, error) {
	before, err := term.GetState(int(t.in.Fd()))
	if err != nil {
		return "", session.ErrCannotAsk
	}
	fmt.Fprint(t.out, printable(prompt))
	var line string
	read := make(chan error, 1)
	go func() {
		var err error
		if secret {
			var typed []byte
			typed, err = term.ReadPassword(int(t.in.Fd()))
			line = string(typed)
			fmt.Fprintln(t.out)
		} else {
			line, err = t.lines.ReadString('\n')
		}
		read <- err
	}()
	select {
	case err := <-read:
		if err == nil {
			return strings.TrimSpace(line), nil
		}
	case <-ctx.Done():
		_ = term.Restore(int(t.in.Fd()), before) // brings the echo back; nothing more can be done
	}
	fmt.Fprintln(t.out)
	return "", session.ErrBackedOut
}

func (t *terminal) Input(ctx context.Context, question wire.InputParams) (string, error) {
	prompt, suggestion := question.Prompt, question.Value
	if question.Problem != "" {
		prompt, suggestion = question.Problem+"\n"+prompt, ""
	}
	if suggestion != "" {
		prompt += " [" + suggestion + "]"
	}
	answer, err := t.ask(ctx, prompt+": ", question.Secret)
	return cmp.Or(answer, suggestion), err
}

func (t *terminal) Pick(ctx context.Context, question wire.PickParams) (string, error) {
	var menu strings.Builder
	fmt.Fprintln(&menu, question.Title)
	for i, item := range question.Items {
		fmt.Fprintf(&menu, "%3d  %s\n", i+1, strings.TrimSpace(item.Label+"  "+item.Description))
	}
	for prompt := menu.String(); ; prompt = "" {
		answer, err := t.ask(ctx, fmt.Sprintf("%sNumber, 1 to %d (Enter cancels): ", prompt, len(question.Items)), false)
		if err != nil || answer == "" {
			return "", cmp.Or(err, session.ErrBackedOut)
		}
		if n, err := strconv.Atoi(answer); err == nil && n >= 1 && n <= len(question.Items) {
			return question.Items[n-1].ID, nil
		}
	}
}

func (t *terminal) Confirm(ctx context.Context, question, verb string) error {
	if strings.Contains(question, "\n") {
		question += "\n" + verb + "?"
	}
	answer, err := t.ask(ctx, question+" [y/N] ", false)
	if err == nil && !strings.EqualFold(answer, "y") && !strings.EqualFold(answer, "yes") {
		return session.ErrBackedOut
	}
	return err
}

func (t *terminal) OpenLink(_ context.Context, url string) error {
	browser.Stdout, browser.Stderr = t.out, t.out
	if !isTerminal(t.in) || browser.OpenURL(url) != nil {
		return session.ErrCannotAsk
	}
	return nil
}

func (t *terminal) Copy(_ context.Context, text string) error {
	if !isTerminal(t.in) || clipboard.WriteAll(text) != nil {
		return session.ErrCannotAsk
	}
	return nil
}

// Progress keeps one line up to date. Ctrl-C cancels, through ctx.
func (t *terminal) Progress(ctx context.Context, title string) (context.Context, session.Progress) {
	p := progressLine{t.out, title}
	p.Report("")
	return ctx, p
}

type progressLine struct {
	out   *os.File
	title string
}

func (p progressLine) Report(message string) { p.draw(p.title + "… " + message) }
func (p progressLine) End()                  { p.draw("") }

func (p progressLine) draw(text string) {
	if isTerminal(p.out) {
		fmt.Fprint(p.out, "\r\x1b[K", printable(text))
	}
}

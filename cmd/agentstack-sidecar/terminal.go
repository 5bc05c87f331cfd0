package main

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/pkg/browser"
	"golang.org/x/term"

	"agentstack-sidecar/server/session"
	"agentstack-sidecar/server/wire"
)

// terminal is the command line's way of asking and showing. It asks on standard
// error, and only when standard input is a terminal.
type terminal struct{}

func ask(ctx context.Context, prompt string, secret bool) (string, error) {
	in := int(os.Stdin.Fd())
	before, err := term.GetState(in)
	if err != nil {
		return "", session.ErrCannotAsk
	}
	fmt.Fprint(os.Stderr, printable(prompt))
	line, err := interruptible(ctx, func() ([]byte, error) {
		if secret {
			return term.ReadPassword(in)
		}
		return bufio.NewReader(os.Stdin).ReadBytes('\n') // a terminal gives one line to a read
	})
	if secret || err != nil {
		fmt.Fprintln(os.Stderr) // no line break was echoed
	}
	if err != nil {
		_ = term.Restore(in, before) // brings the echo back; nothing more can be done
		return "", session.ErrBackedOut
	}
	return strings.TrimSpace(string(line)), nil
}

func (terminal) Input(ctx context.Context, question wire.InputParams) (string, error) {
	prompt, suggestion := question.Prompt, question.Value
	if question.Problem != "" {
		prompt, suggestion = question.Problem+"\n"+prompt, ""
	}
	if suggestion != "" {
		prompt += " [" + suggestion + "]"
	}
	answer, err := ask(ctx, prompt+": ", question.Secret)
	return cmp.Or(answer, suggestion), err
}

func (terminal) Pick(ctx context.Context, question wire.PickParams) (string, error) {
	var menu strings.Builder
	fmt.Fprintln(&menu, question.Title)
	for i, item := range question.Items {
		fmt.Fprintf(&menu, "%3d  %s\n", i+1, strings.TrimSpace(item.Label+"  "+item.Description))
	}
	for prompt := menu.String(); ; prompt = "" {
		answer, err := ask(ctx, fmt.Sprintf("%sNumber, 1 to %d (Enter cancels): ", prompt, len(question.Items)), false)
		if err != nil || answer == "" {
			return "", cmp.Or(err, session.ErrBackedOut)
		}
		if n, err := strconv.Atoi(answer); err == nil && n >= 1 && n <= len(question.Items) {
			return question.Items[n-1].ID, nil
		}
	}
}

func (terminal) Confirm(ctx context.Context, question, verb string) error {
	if strings.Contains(question, "\n") {
		question += "\n" + verb + "?"
	}
	answer, err := ask(ctx, question+" [y/N] ", false)
	if err == nil && !strings.EqualFold(answer, "y") && !strings.EqualFold(answer, "yes") {
		return session.ErrBackedOut
	}
	return err
}

func (terminal) Tell(message string) {
	redrawLine("")
	remark(message)
}

func (terminal) OpenLink(_ context.Context, url string) error {
	browser.Stdout, browser.Stderr = os.Stderr, os.Stderr
	if !isTerminal(os.Stdin) || browser.OpenURL(url) != nil {
		return session.ErrCannotAsk
	}
	return nil
}

func (terminal) Copy(_ context.Context, text string) error {
	if !isTerminal(os.Stdin) || !copyToClipboard(text) {
		return session.ErrCannotAsk
	}
	return nil
}

// Progress keeps one line up to date. Ctrl-C cancels, through ctx.
func (terminal) Progress(ctx context.Context, title string) (context.Context, session.Progress) {
	progressLine(title).Report("")
	return ctx, progressLine(title)
}

// A progressLine is the title of long work.
type progressLine string

func (p progressLine) Report(message string) { redrawLine(string(p) + "… " + message) }
func (progressLine) End()                    { redrawLine("") }

func redrawLine(text string) {
	if isTerminal(os.Stderr) {
		fmt.Fprint(os.Stderr, "\r\x1b[K", printable(text))
	}
}

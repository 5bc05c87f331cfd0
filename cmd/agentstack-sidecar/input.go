package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"agentstack-sidecar/server/jsonc"
	"agentstack-sidecar/server/session"
)

// The limit on a message from an editor holds for a file too.
const maxFileBytes = 128 << 20

// readText reads a file, or with - standard input.
func readText(ctx context.Context, path string) (_ string, err error) {
	file := os.Stdin
	if path != "-" {
		if file, err = os.Open(path); err != nil {
			return "", err
		}
		defer file.Close()
	}
	content, err := interruptible(ctx, func() ([]byte, error) { return io.ReadAll(io.LimitReader(file, maxFileBytes+1)) })
	if err != nil {
		return "", err
	} else if len(content) > maxFileBytes {
		return "", fmt.Errorf("%s is larger than the limit of %d MiB", path, maxFileBytes>>20)
	}
	return jsonc.Decode(content)
}

// readInput reads standard input for a runbook or parameters. A pipe whose start has failed gives nothing.
func readInput(ctx context.Context) (string, error) {
	text, err := readText(ctx, "-")
	if err == nil && strings.TrimSpace(text) == "" {
		err = errors.New("standard input is empty")
	}
	return text, err
}

// interruptible stops waiting for a read when ctx ends. The read itself cannot be cancelled.
func interruptible(ctx context.Context, read func() ([]byte, error)) ([]byte, error) {
	var content []byte
	done := make(chan error, 1)
	go func() {
		var err error
		content, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return content, err
	case <-ctx.Done():
		return nil, session.ErrBackedOut
	}
}

// inputName names a file in the same way from any folder.
func inputName(path string) string {
	if path == "-" {
		return "standard input"
	}
	absolute, _ := filepath.Abs(path) // it fails only with no current folder
	return cmp.Or(absolute, path)
}

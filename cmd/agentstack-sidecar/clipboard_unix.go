//go:build !windows

package main

import (
	"os/exec"
	"strings"
)

// copyToClipboard tries each system's program. The library that serves Windows would
// search PATH for them at every start, which takes longer than any other package does.
func copyToClipboard(text string) bool {
	for _, line := range []string{"pbcopy", "wl-copy", "xclip -in -selection clipboard", "xsel --input --clipboard", "termux-clipboard-set", "clip.exe"} {
		words := strings.Fields(line)
		command := exec.Command(words[0], words[1:]...)
		if command.Stdin = strings.NewReader(text); command.Run() == nil {
			return true
		}
	}
	return false
}

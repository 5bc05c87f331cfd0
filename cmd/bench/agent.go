package main

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/tidwall/gjson"

	"agentstack-sidecar/mcpclient/emulator"
)

// printAgent reads a large document through the MCP bridge, part by part, as a model does.
func printAgent() {
	nextOffset := regexp.MustCompile(`with offset (\d+)`)
	for _, size := range []int{2e6, 4e6} {
		s := startService(emulator.Options{})
		s.SetData(emulator.Harbor, "big", members(size/100, func(i int) string { return fmt.Sprintf(`"k%06d": %q`, i, strings.Repeat("word ", 16)) }))
		p := s.agent()
		var whole strings.Builder
		parts, firstRequests := 0, 0
		for offset := 0; offset >= 0; parts++ {
			_, text, _ := strings.Cut(p.tool("agentstack_read_document", object{"uri": "agentstack:/project/4107/data/big.json", "offset": offset}), "\n\n")
			text, note, _ := strings.Cut(text, "\n\n[Cut: ")
			whole.WriteString(text)
			if offset == 0 {
				firstRequests = s.RequestCount()
			}
			offset = -1
			if match := nextOffset.FindStringSubmatch(note); match != nil {
				offset = must(strconv.Atoi(match[1]))
			}
		}
		expect(len(gjson.Parse(whole.String()).Map()) == size/100, "the parts hold %.200s", whole.String())
		ours := fmt.Sprintf("%s of CPU, %d parts, %d requests after the first part", ms(p.cpu()), parts, s.RequestCount()-firstRequests)
		printRow("An agent reads "+humanize.Bytes(uint64(size))+" in parts", "", ours, "", "one read, linear")
		s.stop()
	}
}

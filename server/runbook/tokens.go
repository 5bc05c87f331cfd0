package runbook

import (
	"regexp"
	"strings"
	"sync"

	"agentstack-sidecar/server/jsonc"
)

// The service fills in these two from the batch's context, wherever they stand in
// the params. Any other $name is sent as it is.
const (
	projectToken = "$project_id"
	userToken    = "$user_id"
)

// The vendor's examples write $order_total where the reader is to put a value.
var exampleToken = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\$[a-z]+(_[a-z0-9]+)+$`) })

func (c *checker) checkTokens(s *step) {
	for n := range values(s.params) {
		switch text := n.Str(); {
		case !strings.Contains(text, "$") || text == projectToken:
		case strings.Contains(text, userToken):
			if c.root.Get("context").Get("user_id") == nil {
				c.warn(n.Span, "token", "%s is filled in only if a runbook sets context.user_id.", userToken)
			}
		case exampleToken().MatchString(text):
			c.warn(n.Span, "token", "%s is sent as it is: the service fills in only %s and %s.", show(text), projectToken, userToken)
		}
	}
}

// isContextProject reports whether n stands for the project in which the batch runs.
func isContextProject(n *jsonc.Node) bool {
	return n.Str() == projectToken || n.Get("from").Str() == "context.project_id" && len(n.Members) == 1
}

package mcpclient

import (
	"bufio"
	"context"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"
)

// Watch follows the service's change feed for a project until ctx ends or the feed does. It calls
// changed for each notification, which says only that something there may have changed. The
// feed may be absent or silent, and costs two requests however long it stays open.
func (c *Client) Watch(ctx context.Context, project ProjectID, changed func()) error {
	credential, err := c.credential(ctx, project)
	if err != nil {
		return err
	}
	outgoing, err := c.newRequest(ctx, request{path: "/resources/notifications", credential: credential})
	if err != nil {
		return err
	}
	outgoing.Header.Set("Accept", "text/event-stream")
	response, err := c.http.Do(outgoing)
	if err != nil {
		return TransportError(c.base.Host, err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return ResponseError(response, "", "")
	}

	resource, subscribed := "agentstack://projects/"+project.String(), false
	var data strings.Builder
	lines := bufio.NewScanner(response.Body)
	for lines.Scan() && data.Len() < bufio.MaxScanTokenSize {
		if more, isData := strings.CutPrefix(lines.Text(), "data:"); isData {
			data.WriteString(more + "\n")
		}
		if lines.Text() != "" {
			continue
		}
		event := gjson.Parse(data.String())
		data.Reset()
		switch id := event.Get("connection_id").String(); {
		case id != "" && !subscribed:
			subscribed = true
			body, _ := encode(Params{"jsonrpc": "2.0", "id": 1, "method": "resources/subscribe", "params": Params{"uri": resource, "connection_id": id}}) // strings cannot fail
			if _, err := c.exchange(ctx, request{path: "/", body: body, credential: credential}); err != nil {
				return err
			}
		case event.Get("method").Str == "notifications/resources/updated" && event.Get("params.uri").Str == resource:
			changed()
		}
	}
	return lines.Err()
}

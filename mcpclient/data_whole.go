package mcpclient

import "context"

// CompleteData reads the rest of the value at path, of which first is the
// service's first answer. The result is still CutShort if that cannot be done.
func (c *Client) CompleteData(ctx context.Context, project ProjectID, path []string, first Data) (Data, error) {
	if !first.CutShort {
		return first, nil
	}
	step := DataStep(path, true)
	payload, err := c.Call(ctx, project, step.Action, step.Params)
	if err != nil {
		return Data{}, err
	}
	return ParseData(payload)
}

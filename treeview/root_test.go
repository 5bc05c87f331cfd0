package treeview_test

import (
	"testing"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/treeview"
)

func TestAnAccountIsNamedByWhatItsProfileHas(t *testing.T) {
	for text, want := range map[string]string{`{"user_id":7,"email":"a@example.com"}`: "a@example.com", `{"user_id":7}`: "User 7", `{}`: ""} {
		profile, _ := mcpclient.ProfileShape.Parse([]byte(text))
		if got := treeview.ProfileName(profile); got != want {
			t.Errorf("%s gives %q, want %q", text, got, want)
		}
	}
}

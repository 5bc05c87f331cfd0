package resource_test

import (
	"testing"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/resource"
)

func TestAnAccountIsNamedByWhatItsProfileHas(t *testing.T) {
	for text, want := range map[string]string{`{"user_id":7,"email":"a@example.com"}`: "a@example.com", `{"user_id":7}`: "User 7", `{}`: ""} {
		profile, _ := mcpclient.ProfileShape.Parse([]byte(text))
		if got := resource.ProfileName(profile); got != want {
			t.Errorf("%s gives %q, want %q", text, got, want)
		}
	}
}

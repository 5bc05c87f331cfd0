package resource_test

import (
	"strings"
	"testing"
	"time"

	"agentstack-sidecar/mcpclient/resource"
)

func TestSundayIsSentAsZero(t *testing.T) {
	for days, want := range map[string]string{
		"7": "0", "7-7": "0", "SUN-SUN": "0", "0-sun": "0", "7-SUN": "0", "sun-7": "0,1,2,3,4,5,6",
		"5-7": "5,6,0", "SAT-SUN": "6,0", "1-7/2": "1,3,5,0", "2-7/2": "2,4,6", "mon-sun/3": "1,4,0", "0-7/7": "0",
		"7-2": "0,1,2", "7/3": "0/3", "1,7": "1,0", "*/7": "*/7", "1-5": "1-5", "sun": "sun", "sun-tue": "sun-tue",
	} {
		if s, err := resource.ParseSchedule(" 0  9 * * " + days); err != nil || s.Cron != "0 9 * * "+want {
			t.Errorf("%s is sent as %q, want %s: %v", days, s.Cron, want, err)
		}
	}
}

func TestBadSchedulesAreRefusedByName(t *testing.T) {
	for _, expression := range []string{
		"hourly", "@every 1s", "@every 1s a b c", "TZ=UTC", "TZ=UTC * * * *", "61 * * * *", "0 0 30 2 *", "* * * * * *",
		"0 0 * * 8", "0 0 * * 8-7", "0 0 * * x-7", "0 0 * * 1-7/0", "0 0 * * 1-7/x", "0 0 * * 7-x", "0 0 * * 5-2",
	} {
		if s, err := resource.ParseSchedule(expression); err == nil || !strings.Contains(err.Error(), expression) {
			t.Errorf("%s gives %q, %v", expression, s.Cron, err)
		}
	}
}

func TestNextRunsAreInUTC(t *testing.T) {
	s, _ := resource.ParseSchedule("30 6 * * sun-sun")
	after := time.Date(2027, 1, 3, 8, 0, 0, 0, time.FixedZone("east", 3*60*60))
	if got, want := s.NextRuns(after), "Next runs: 2027-01-03 06:30 UTC, 2027-01-10 06:30 UTC, 2027-01-17 06:30 UTC."; got != want {
		t.Errorf("got %s", got)
	}
}

package resource

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/robfig/cron/v3"
	"github.com/tidwall/gjson"

	"agentstack-sidecar/mcpclient"
)

// A Schedule is a five-field cron expression, in UTC.
type Schedule struct {
	// Cron is the expression in the spelling that every parser reads alike.
	Cron string
	runs cron.Schedule
}

// ParseSchedule checks a cron expression.
func ParseSchedule(expression string) (Schedule, error) {
	shown, fields := mcpclient.Line(expression, 80), strings.Fields(expression)
	// The parser would also take a time zone, which the service is not known to.
	if len(fields) != 5 || strings.ContainsAny(expression, "=@") {
		return Schedule{}, mcpclient.Errorf(mcpclient.Invalid, `"%s" is not a cron expression. It needs five fields (minute, hour, day, month, weekday), such as 0 9 * * 1-5.`, shown)
	}
	days := strings.Split(strings.ToLower(fields[4]), ",")
	for i, day := range days {
		days[i] = sundayAsZero(day)
	}
	fields[4] = strings.Join(days, ",")
	s := Schedule{Cron: strings.Join(fields, " ")}
	var err error
	if s.runs, err = cron.ParseStandard(s.Cron); err != nil {
		return Schedule{}, mcpclient.Errorf(mcpclient.Invalid, `"%s" is not a valid cron expression: %s.`, shown, mcpclient.Line(err.Error(), 200))
	}
	if s.runs.Next(time.Now().UTC()).IsZero() {
		return Schedule{}, mcpclient.Errorf(mcpclient.Invalid, `The cron expression "%s" names a day that never comes.`, shown)
	}
	return s, nil
}

// sundayAsZero respells an item of the weekday field that has Sunday as 7 or at the
// end of a range, which some parsers refuse. Anything else is left to the parser.
func sundayAsZero(item string) string {
	span, stepText, hasStep := strings.Cut(item, "/")
	from, to, isRange := strings.Cut(span, "-")
	if from != "7" && to != "7" && to != "sun" {
		return item
	}
	step, first, last := 1, weekday(from)%7, weekday(to)
	if hasStep {
		step, _ = strconv.Atoi(stepText) // 0 is refused below
	}
	switch {
	case !isRange && hasStep:
		return "0/" + stepText
	case !isRange, from == "7" && last == 7:
		last = 0
	case to == "sun" && first > 0:
		last = 7
	}
	if first < 0 || last < first || step < 1 {
		return item
	}
	var days []string
	for day := first; day <= last; day += min(step, 8) {
		if number := strconv.Itoa(day % 7); !slices.Contains(days, number) {
			days = append(days, number)
		}
	}
	return strings.Join(days, ",")
}

// weekday returns 0 to 7 for a day's name or number, and otherwise -1.
func weekday(text string) int {
	return max(slices.Index([]string{"sun", "mon", "tue", "wed", "thu", "fri", "sat"}, text), slices.Index(strings.Split("01234567", ""), text))
}

// NextRuns says when the schedule next fires.
func (s Schedule) NextRuns(after time.Time) string {
	const shown = 3
	var moments []string
	for after = s.runs.Next(after.UTC()); !after.IsZero() && len(moments) < shown; after = s.runs.Next(after) {
		moments = append(moments, FormatMoment(after))
	}
	return "Next runs: " + strings.Join(moments, ", ") + "."
}

var scheduleField = Field{
	Check: func(value jsontext.Value) error {
		if value.Kind() == 'n' { // as in a task that runs once
			return nil
		}
		_, err := scheduleIn(value)
		return err
	},
	Hover: func(value jsontext.Value) string {
		if s, err := scheduleIn(value); err == nil {
			return s.NextRuns(time.Now())
		}
		return ""
	},
}

func scheduleIn(value jsontext.Value) (Schedule, error) {
	return ParseSchedule(cmp.Or(gjson.ParseBytes(value).Str, string(value)))
}

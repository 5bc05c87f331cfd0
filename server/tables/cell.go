package tables

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"agentstack-sidecar/mcpclient/catalog"
	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/server/jsonc"
)

// A Cell is one value of a row.
type Cell struct {
	Text string // "" if it is blank

	json string // the value, if the file is JSON
	// pointMayGroup is set if the point in 1.234 may be a thousands separator.
	pointMayGroup bool
}

// ErrUntyped is a cell with no type that could be text or another value, as 50 could.
var ErrUntyped = errors.New("may or may not be meant as text")

func lazyPattern(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

var (
	rounded    = lazyPattern(`^-?\d([.,]\d+)?E\+\d+$`)
	sheetError = lazyPattern(`^(#{3,}|#(N/A|NV|[A-Z/0]+[!?])|Err:\d+)$`)
	// One separator before three digits may be a decimal mark, or part the thousands.
	twoReadings = lazyPattern(`^[+-]?[1-9]\d{0,2}[.,]\d{3}$`)
	// The sign, the whole part and the fraction, in the ways that spreadsheets show numbers.
	shownNumber = lazyPattern(`^([+-]?)(?:(\d+)(?:[.,](\d+))?|([1-9]\d{0,2}(?:,\d{3})+)(?:\.(\d+))?|([1-9]\d{0,2}(?:\.\d{3})+)(?:,(\d+))?|([1-9]\d{0,2}(?:[ '’\x{A0}\x{202F}]\d{3})+)(?:[.,](\d+))?)$`)
)

func isJSONNumber(text string) bool {
	return text != "" && (text[0] == '-' || ('0' <= text[0] && text[0] <= '9')) && trim(text) == text && gjson.Valid(text)
}

// As returns a cell that is not blank as JSON for a parameter, which is nil if its
// type is not known. An error completes the sentence "The cell…".
func (c Cell) As(param *catalog.Param) (jsontext.Value, error) {
	if param == nil {
		param = &catalog.Param{}
	}
	text := c.Text
	kind := catalog.TypeOf(c.json)
	needsRespelling := (kind == "string" && len(param.Choices()) > 0) || (kind == "integer" && !param.Allows("number") && strings.ContainsAny(text, ".eE"))
	if kind != "" && param.Allows(kind) && !needsRespelling {
		return jsontext.Value(c.json), nil
	}
	switch isNumeric := param.Allows("integer"); {
	case !utf8.ValidString(text) || strings.ContainsRune(text, utf8.RuneError):
		return nil, errors.New("is not in UTF-8. In the spreadsheet, save the file as CSV UTF-8")
	case rounded().MatchString(text):
		return nil, errors.New("is a number that a spreadsheet has shortened. Format the column as text and enter it again")
	case sheetError().MatchString(text):
		return nil, errors.New("is a spreadsheet's error")
	case len(param.Types) == 0:
		if _, err := jsonc.Parse(strings.ToLower(text)); err == nil && text[0] != '"' || shownNumber().MatchString(text) && text[0] != '0' && text[0] != '+' {
			return nil, ErrUntyped
		}
	case isNumeric && (!param.Allows("string") || (shownNumber().MatchString(text) && !isPadded(text))):
		return c.number(param.Allows("number"))
	case param.Allows("boolean") && slices.Contains([]string{"true", "yes", "1"}, strings.ToLower(text)):
		return jsontext.Value("true"), nil
	case param.Allows("boolean") && slices.Contains([]string{"false", "no", "0"}, strings.ToLower(text)):
		return jsontext.Value("false"), nil
	case (text[0] == '{' && param.Allows("object")) || (text[0] == '[' && param.Allows("array")):
		value, err := jsonc.Parse(text)
		if err != nil {
			return nil, fmt.Errorf("is not valid JSON: %w", err)
		}
		return value, value.Compact()
	case !param.Allows("string") || kind == "object" || kind == "array":
		return nil, fmt.Errorf("is not of type %s", strings.Join(param.Types, " or "))
	}
	choices := param.Choices()
	if i := slices.IndexFunc(choices, func(choice string) bool { return strings.EqualFold(choice, text) }); i >= 0 && !slices.Contains(choices, text) {
		text = choices[i]
	}
	return rawjson.Quote(text), nil
}

// findDecimalMark sets pointMayGroup. A point is the decimal mark of a column if commas
// separate the cells or the column has a number such as 4.25, and it has none such as 4,25.
func findDecimalMark(rows []Row, column int, separator rune) {
	var mark byte // a comma wins over a point
	for _, row := range rows {
		if text := row.Cells[column].Text; strings.ContainsAny(text, ".,") && mark != ',' && !twoReadings().MatchString(text) {
			if _, _, fraction := splitNumber(text); fraction != "" {
				mark = text[len(text)-len(fraction)-1]
			}
		}
	}
	for _, row := range rows {
		row.Cells[column].pointMayGroup = mark == ',' || (mark == 0 && separator != ',')
	}
}

// splitNumber parts a number as a spreadsheet shows it. The whole part is "" if text is none.
func splitNumber(text string) (sign, whole, fraction string) {
	match := shownNumber().FindStringSubmatch(text)
	if match == nil {
		return "", "", ""
	}
	return match[1], match[2] + match[4] + match[6] + match[8], match[3] + match[5] + match[7] + match[9]
}

// isPadded finds a code such as 007, whose zeros a number would lose.
func isPadded(text string) bool {
	return len(text) > 1 && text[0] == '0' && text[1] != '.' && text[1] != ','
}

// number keeps every digit, and refuses what can be read in two ways.
func (c Cell) number(mayHaveFraction bool) (jsontext.Value, error) {
	text := strings.Replace(trim(c.Text), "−", "-", 1)
	if twoReadings().MatchString(text) && (strings.Contains(text, ",") || c.pointMayGroup || !mayHaveFraction) {
		return nil, errors.New("can be read as two different numbers. Write it with no thousands separator, and not with exactly three decimals")
	}
	sign, whole, fraction := splitNumber(text)
	if whole == "" {
		if mayHaveFraction && isJSONNumber(text) {
			return jsontext.Value(text), nil // with an exponent
		}
		return nil, errors.New("is not a number")
	}
	whole = strings.Map(func(r rune) rune {
		if r < '0' || r > '9' {
			return -1
		}
		return r
	}, whole)
	number := strings.TrimPrefix(sign, "+") + strings.TrimLeft(whole[:len(whole)-1], "0") + whole[len(whole)-1:]
	switch {
	case !mayHaveFraction && strings.Trim(fraction, "0") != "":
		return nil, errors.New("is not a whole number")
	case mayHaveFraction && fraction != "":
		number += "." + fraction
	}
	return jsontext.Value(number), nil
}

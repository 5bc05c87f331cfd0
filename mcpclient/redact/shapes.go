package redact

import (
	"bytes"
	"encoding/base64"
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"
)

// The shapes of tokens follow the rules of gitleaks (https://github.com/gitleaks/gitleaks,
// MIT licence, as of July 2026), with a few that it lacks. They are looser than its
// rules about lengths, since hiding too much costs less here than a false alarm does there.

// tokenPrefixes start a token when something random follows.
const tokenPrefixes = `
	A3- ABSK AGE-SECRET-KEY- AIza AKCp AKIA ATATT ATBB CLOJARS_ EAAA EAAC EAAM EZAK EZTK FLWSECK GOCSPX- GR1348941 HRKU- LTAI
	NRAK- NRII- PMAK- SG. ZXlK api_org_ bedrock-api-key- cmVmd doo_v1_ dop_v1_ dor_v1_ dp.pt. dp.st. dt0c01. duffel_live_ duffel_test_
	eyJrIjoi fio-u- fm1a_ fm1r_ fm2_ fo1_ gho_ ghp_ ghr_ ghs_ ghu_ github_pat_ glagent- glc_ glcbt- gldt- glffct- glft- glimt- gloas-
	glpat- glptt- glrt- glsa_ glsoat- gsk_ hf_ hvb. hvs. lin_api_ npm_ ntn_ ops_eyJ p8e- pnu_ pplx- pscale_oauth_ pscale_pw_ pscale_tkn_
	pul- pypi-AgE rdme_ rk_live_ rk_prod_ rk_test_ rubygems_ s. s-s4t2 sb_secret_ sbp_ sgp_ sha256~ shippo_live_ shippo_test_ shpat_ shpca_
	shppa_ shpss_ sm_aat_ sm_pat_ sm_sat_ sntrys_ sntryu_ sq0atp- sq0csp- tfp_ tk-us- v1.0- whsec_ xai- xapp- xkeysib-
	xoxa- xoxb- xoxe- xoxe. xoxo- xoxp- xoxr- xoxs- ya29.`

const (
	// After a prefix.
	minTokenLength = 10
	// A longer run of token characters is encoded data, in which any few letters turn up.
	maxTokenLength = 1500

	basicScheme = "Basic "
)

var prefixesByFirstByte = sync.OnceValue(func() *[utf8.RuneSelf][]string {
	var index [utf8.RuneSelf][]string
	for prefix := range strings.FieldsSeq(tokenPrefixes) {
		index[prefix[0]] = append(index[prefix[0]], prefix)
	}
	return &index
})

// findPrefixed returns the tokens that start a word with a known prefix.
func findPrefixed(text string) (found [][2]int) {
	for end := 0; end < len(text); end++ {
		start := end
		for end < len(text) && (isAlnum(text[end]) || strings.IndexByte("_-+/=.~", text[end]) >= 0) {
			end++
		}
		run := strings.TrimRight(text[start:end], ".")
		for at := 0; len(run)-at > minTokenLength; at++ {
			if (at == 0 || !isAlnum(run[at-1])) && startsToken(run[at:], len(run) > maxTokenLength) {
				found = append(found, [2]int{start + at, start + len(run)})
				break
			}
		}
	}
	return found
}

func startsToken(text string, inData bool) bool {
	for _, prefix := range prefixesByFirstByte()[text[0]] {
		rest, ok := strings.CutPrefix(text, prefix)
		switch {
		case !ok || inData && isAlnum(prefix[len(prefix)-1]):
		case prefix == "A3-" || prefix == "v1.0-": // also a paper size and a version
			return len(rest) >= 36 && strings.Count(rest, "-") <= 5 && (len(rest) > 160 || rest == strings.ToUpper(rest))
		case prefix == "s.": // Vault's older tokens, but also a member in source code
			return len(rest) == 24 && !strings.ContainsAny(rest, "_-+/=.~") && strings.ContainsAny(rest, "0123456789") && looksRandom(rest)
		case len(rest) >= minTokenLength && looksRandom(rest):
			return true
		}
	}
	return false
}

// looksRandom tells the start of a generated text from words, numbers and dates.
func looksRandom(text string) bool {
	isSeparator := func(r rune) bool { return r >= utf8.RuneSelf || !isAlnum(byte(r)) }
	changes := 0 // from a small letter to a capital, or between letters and digits
	for piece := range strings.FieldsFuncSeq(text[:min(len(text), 100)], isSeparator) {
		for i := 1; i < len(piece); i++ {
			if a, b := piece[i-1], piece[i]; isDigit(a) != isDigit(b) || a >= 'a' && b < 'a' {
				changes++
			}
		}
		if len(piece) >= 16 || len(piece) >= 10 && isDigit(piece[0]) || changes >= 3 || changes > 0 && len(piece) >= minTokenLength {
			return true
		}
	}
	return false
}

func isDigit(b byte) bool { return '0' <= b && b <= '9' }
func isAlnum(b byte) bool { return isDigit(b) || 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z' }

// A shape is a token that needs a pattern. The pattern's first group is the secret.
type shape struct {
	hint    string  // in every match; far cheaper to look for than the pattern
	bytes   byteSet // of the hint; cheaper still
	pattern func() *regexp.Regexp
}

// A byteSet may confuse bytes that are 64 apart, and so only rules out.
type byteSet uint64

func bytesOf(text string) (set byteSet) {
	for i := range len(text) {
		set |= 1 << (text[i] % 64)
	}
	return set
}

var shapes = sync.OnceValue(func() (all []shape) {
	add := func(pattern string, hints ...string) {
		compiled := sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
		for _, hint := range hints {
			all = append(all, shape{hint, bytesOf(hint), compiled})
		}
	}
	add(`\b((?:anon_|eph_)?a?sk_[a-z_-]*(?:[[:alnum:]]{14}[\w-]*|[A-Z0-9][\w-]{5,}))`, "sk_") // but not ask_before_deleting_items
	add(`\b(sk-[\w-]*[A-Z0-9][\w-]{20,})`, "sk-")
	add(`(?s)-----BEGIN[\w -]*PRIVATE KEY(?: BLOCK)?-----(.+?)(?:-----END|"|$)`, "PRIVATE KEY")
	add(`\b(eyJ[\w-]{4,}\.[\w-]{4,}\.[\w-]*)`, "eyJ")
	add(`\b[Bb]earer ([\w.~+/=-]{16,})`, "earer ")
	add(`(?i)authorization["']? ?[:=] ?["']?(?:basic|bearer|token|bot|api-?key) ([\w.~+/=:-]{6,})`, "uthorization", "UTHORIZATION")
	add(basicScheme+`([[:alnum:]+/=]{8,})`, basicScheme)
	add(`://[^\s/:@"]*:([^\s/"]+)@`, "://")
	add(`://([[:xdigit:]]{32,})@`, "://")
	add(`\bcurl\b[^\n]*? (?:-u|--user)[ =]["']?[^\s:]*:([^\s"']+)`, "curl ")
	add(`hooks\.slack\.com/\w+/([\w+/]{20,})`, "hooks.slack.com")
	add(`/api/webhooks/\d+/([\w-]{20,})`, "/api/webhooks/") // Discord
	add(`\.office\.com/webhookb2/([\w@/-]{20,})`, "webhookb2")
	add(`\d{5,16}:(A[\w-]{30,})`, ":A")                                        // Telegram
	add(`\b((?:ASIA|ABIA|ACCA|A3T[A-Z\d])[A-Z\d]{16})\b`, "IA", "ACCA", "A3T") // AWS
	add(`([\w~.]{3}\dQ~[\w~.-]{31,})`, "Q~")                                   // Azure
	add(`\b\d{15,16}\|([\w-]{27,})`, "|")                                      // Facebook
	add(`\b(SK[[:xdigit:]]{32})\b`, "SK")                                      // Twilio
	add(`\b(dapi[[:xdigit:]]{32})`, "dapi")                                    // Databricks
	add(`\b(API-[A-Z\d]{26})\b`, "API-")                                       // Octopus
	add(`\b((?:ico|key)-[[:alnum:]]{32})\b`, "ico-", "key-")                   // Infracost, Mailgun
	add(`\b([[:xdigit:]]{32}-us\d\d?)\b`, "-us")                               // Mailchimp
	add(`\b(\w{36}_mmk)\b`, "_mmk")                                            // MaxMind
	add(`(\w{14}\.atlasv1\.[\w=-]{20,})`, ".atlasv1.")                         // Terraform
	add(`\b(pat[[:alnum:]]{14}\.[[:xdigit:]]{64})`, "pat")                     // Airtable
	add(`\b([ps]at\.[\w-]{22}\.\w{24}\.\w{20})`, "at.")                        // Harness
	add(`\b([a-z]+_\w+\.\w{4,6}\.acc[_-][\w-]+\.[\w+/=-]{30,})`, ".acc")       // Authress
	add(`\b(4b1d[[:alnum:]]{38})\b`, "4b1d")                                   // ClickHouse
	add(`\b(oy2[a-z\d]{43})\b`, "oy2")                                         // NuGet
	add(`(?i)<add +key="\w*(?:password|apikey)" +value="([^"]+)`, "<add ")     // nuget.config
	return all
})

func findShaped(text string) [][2]int {
	found := findPrefixed(text)
	present := bytesOf(text)
	for _, s := range shapes() {
		if s.bytes&^present == 0 && strings.Contains(text, s.hint) {
			for _, match := range s.pattern().FindAllStringSubmatchIndex(text, -1) {
				if s.hint != basicScheme || isLogin(text[match[2]:match[3]]) {
					found = append(found, [2]int{match[2], match[3]})
				}
			}
		}
	}
	return found
}

// isLogin reports whether text encodes user:password, which the name of a plan called Basic does not.
func isLogin(text string) bool {
	plain, err := base64.StdEncoding.DecodeString(text)
	return err == nil && utf8.Valid(plain) && bytes.ContainsRune(plain, ':')
}

package redact

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"
)

var secretWords = []string{
	"password", "passwd", "passphrase", "secret", "apikey", "privatekey", "accesskey",
	"signingkey", "encryptionkey", "masterkey", "authkey", "credential", "authorization", "cookie",
	"sshkey", "deploykey", "hmackey", "licensekey", "servicerolekey", "serviceaccountkey", "accountkey",
	"mnemonic", "seedphrase", "recoveryphrase", "recoverycode", "backupcodes", "securityanswer", "pinhash",
}

// harmlessEndings have a secret's word in them, and name something else.
var harmlessEndings = []string{
	"maxtokens", "tokenomics", "tokenizer", "tokenid", "tokenname", "tokensymbol", "tokentype", "nextpagetoken",
	"apikeyid", "credentialid", "passwordpolicy", "passwordminlength", "secretary", "secretstore",
	"cookiebanner", "cookieconsent", "cookiepolicy",
}

// IsSecretName reports whether a member with this name holds a secret.
func IsSecretName(name string) bool {
	if name == "" {
		return false // as before most colons in a text
	}
	name = squash(name)
	return name == "protected" || name == "pwd" || name == "jwt" || strings.Contains(name, "token") || hasSecretWord(name)
}

func hasSecretWord(squashed string) bool {
	return slices.ContainsFunc(secretWords, func(word string) bool { return strings.Contains(squashed, word) })
}

// squash makes api_key, apiKey and API-Key the same name, and leaves out a harmless ending.
func squash(name string) string {
	name = strings.ToLower(strings.Map(func(r rune) rune {
		if strings.ContainsRune("_-. ", r) {
			return -1
		}
		return r
	}, name))
	for _, ending := range harmlessEndings {
		if start, found := strings.CutSuffix(name, ending); found {
			return start
		}
	}
	return name
}

// Hides reports whether [JSON] masks a member with this name whose value is of
// this kind. Flags and counts of tokens are no secrets.
func Hides(name string, kind jsontext.Kind) bool { return hides(name, leaf{kind: kind}) }

func hides(name string, value leaf) bool {
	switch value.kind {
	case 'n', 't', 'f':
		return false
	case '0':
		squashed := squash(name)
		return hasSecretWord(squashed) || strings.HasSuffix(squashed, "token") || namesPassword(name, false) || isPIN(name, value.text)
	case '"':
		if namesPassword(name, true) || isPIN(name, value.text) || len(value.text) >= 16 && namesKey(name) && !strings.ContainsAny(value.text, " :") && looksRandom(value.text) {
			return true
		}
	}
	// A comparison may list values by their paths.
	return IsSecretName(name) || endsInPairValue(name, value)
}

// lastWord splits db_pass, dbPass and DB-PASS into the same two parts, in lower case.
func lastWord(name string) (before, last string) {
	at := len(name)
	for at > 0 && isAlnum(name[at-1]) && (at == len(name) || name[at-1] < 'a' || name[at] >= 'a' || isDigit(name[at])) {
		at--
	}
	return squash(name[:at]), strings.ToLower(name[at:])
}

// namesPassword knows the short words for one. In a game, a pass is often something else.
func namesPassword(name string, isText bool) bool {
	switch before, last := lastWord(name); last {
	case "pw", "pwd", "psw", "passcode", "dbpass", "dsn", "totp", "cvv", "cvc", "cvv2", "cvc2", "puk":
		return true
	case "pass":
		return isText && !hasAnySuffix(before, "battle", "season", "game", "day", "daily", "weekly", "monthly", "annual", "event", "channel",
			"vip", "premium", "free", "gold", "elite", "boarding", "first", "last", "render", "must") ||
			hasAnySuffix(before, "db", "sql", "smtp", "ftp", "admin", "root")
	}
	owner, ok := pinOwner(name)
	return ok && hasAnySuffix(owner, "admin", "root", "owner", "master", "manager", "staff", "support", "account", "security", "login",
		"unlock", "access", "parental", "recovery", "wallet", "card", "bank", "payment", "withdrawal", "vault")
}

// pinOwner returns what comes before the PIN in a name such as admin_pin or cardPinCode.
func pinOwner(name string) (owner string, ok bool) {
	if !strings.Contains(strings.ToLower(name), "pin") {
		return "", false // as in nearly all names, which are then spared the rest
	}
	return strings.CutSuffix(strings.TrimSuffix(strings.TrimSuffix(squash(name), "code"), "number"), "pin")
}

// pinAsWord matches door_pin and doorPin, but not spin.
var pinAsWord = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(^|[^a-zA-Z])(?i:pin)|[a-z]P(?i:in)`) })

// isPIN judges by its value a pin that namesPassword does not know. One on a map or a circuit
// board seldom has four digits, and a pincode of six is India's postal code.
func isPIN(name, text string) bool {
	owner, ok := pinOwner(name)
	if !ok || text != "" && (len(text) < minPINLength || len(text) > 12 || strings.Trim(text, "0123456789") != "") {
		return false
	}
	isPostal := strings.HasSuffix(squash(name), "pincode") && len(text) == 6
	return pinAsWord().MatchString(name) && !isPostal && !hasAnySuffix(owner, "map", "location", "marker", "quest", "start", "address", "postal",
		"shipping", "billing", "gpio", "led", "version", "rolling", "bowling", "hair", "safety", "enamel", "lapel", "collector")
}

// namesKey reports whether a random text under this name is a secret, as under stripe_key.
func namesKey(name string) bool {
	before, last := lastWord(name)
	return last == "auth" || last == "salt" || last == "key" && before != "" && !hasAnySuffix(before,
		"public", "publishable", "site", "idempotency", "cache", "sort", "primary", "foreign", "partition", "row", "next", "folder", "file",
		"object", "storage", "asset", "image", "item", "event", "text", "title", "name", "label", "translation", "locale", "dedupe", "correlation")
}

func hasAnySuffix(text string, suffixes ...string) bool {
	return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(text, suffix) })
}

// HidesAt is [Hides] for a value that comes with its path, in any notation, in
// place of the members that lead to it.
func HidesAt(path string, kind jsontext.Kind) bool { return hidesAt(path, leaf{kind: kind}) }

func hidesAt(path string, value leaf) bool {
	names := strings.FieldsFunc(path, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_- ", r)
	})
	var whole strings.Builder // api.key may be one name
	for i, name := range names {
		if i < len(names)-1 && IsSecretName(name) || i == len(names)-1 && hides(name, value) {
			return true
		}
		whole.WriteString(squash(name))
	}
	return hides(whole.String(), value)
}

// findNamed returns the values that text gives to a secret's name, as a URL's query, a
// connection string, source code and an error that repeats its input do.
func findNamed(text string) (found [][2]int) {
	for at := 0; at < len(text); at++ {
		sign := text[at]
		if sign != '=' && sign != ':' {
			continue
		}
		name, bare := nameBefore(text[:at], sign)
		if name == "" || !IsSecretName(name) && !namesPassword(name, true) {
			continue
		}
		var start, end int
		if bare {
			start, end = wordAfter(text[at+1:], startsLine(text[:at], name))
		} else if _, isPIN := pinOwner(name); isPIN {
			start, end = valueAfter(text[at+1:], sign, minPINLength)
		} else {
			start, end = valueAfter(text[at+1:], sign, minSecretLength)
		}
		if start < end {
			found = append(found, [2]int{at + 1 + start, at + 1 + end})
		}
		at += end
	}
	return found
}

// nameBefore returns the name before a sign. It is bare if it has no quotes and a colon follows, as in prose.
func nameBefore(text string, sign byte) (name string, bare bool) {
	text = strings.TrimSuffix(text, " ")
	unquoted := strings.TrimRight(text, `"'`)
	return unquoted[len(strings.TrimRightFunc(unquoted, func(r rune) bool {
		return r == '_' || r == '-' || unicode.IsLetter(r) || unicode.IsDigit(r)
	})):], unquoted == text && sign == ':'
}

func startsLine(text, name string) bool {
	before := strings.TrimRight(strings.TrimSuffix(text, name), " \t-")
	return before == "" || before[len(before)-1] == '\n'
}

// wordAfter finds the value of a header or of a line of YAML, and passes over prose such as
// "Invalid token: expired". It then returns how far it has looked as both start and end.
func wordAfter(text string, startsLine bool) (start, end int) {
	rest := strings.TrimLeft(text, ` "'`)
	start = len(text) - len(rest)
	length := strings.IndexAny(rest, " \t\r\n,;\"'`\\")
	if length < 0 {
		length = len(rest)
	}
	word, after := rest[:length], strings.TrimLeft(rest[length:], `"'`)
	endsLine := after == "" || after[0] == '\n' || after[0] == '\r'
	isPlain := !strings.ContainsAny(word, "0123456789") || !strings.ContainsFunc(word, unicode.IsLetter)
	if length < minSecretLength || text[0] != ' ' && isPlain || strings.ContainsAny(word, "({[<") || word[0] == '$' || word[0] == '/' || isPlain && (!startsLine || !endsLine) {
		return start + length, start + length
	}
	return start, start + length
}

// valueAfter finds nothing in code and templates, which only say where a secret comes
// from. It then returns how far they go as both start and end.
func valueAfter(text string, sign byte, shortest int) (start, end int) {
	rest := strings.TrimPrefix(text, " ")
	if rest != "" && (rest[0] == '"' || rest[0] == '\'') {
		start = len(text) - len(rest) + 1
		for end = start; end < len(text) && text[end] != rest[0] && text[end] != '\n'; end++ {
			if text[end] == '\\' && end+1 < len(text) {
				end++
			}
		}
		value := text[start:end]
		if value != strings.Trim(value, " +") || strings.Contains(value, "${") || strings.Contains(value, "{{") {
			return end, end
		}
		return start, end
	}
	if sign != '=' {
		return 0, 0
	}
	if end = strings.IndexAny(text, " \t\r\n&;,\"'`<>(){}[]\\"); end < 0 {
		end = len(text)
	}
	if end < shortest || text[0] == '=' || text[0] == '$' || strings.HasPrefix(text[end:], "(") {
		return end, end
	}
	return 0, end
}

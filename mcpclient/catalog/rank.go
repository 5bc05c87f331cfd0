package catalog

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
	"strings"
	"sync"
	"unicode"
)

// everydayWords lead from the words that people use to those in the service's ids.
const everydayWords = `
	purchase order charge transaction sale buy pay: payment transaction
	reimburse repay chargeback: refund
	money fund cash credit coin: wallet balance payment
	topup: deposit
	player member customer people person teammate account: user
	invite: add
	kick ban: remove
	admin moderator permission promote demote: role
	rule automation trigger: logic
	cron job schedule scheduled: scheduler task
	boost bonus perk trial: buff effect
	grant give: apply assign
	temporarily: temporary
	permanent permanently forever: persistent
	prolong lengthen renew longer: extend
	undo reverse: revert refund
	revoke rollback: revert
	sandbox: fork
	item product currency inventory: asset
	setting config configuration flag: data
	sandbox staging environment: generation
	production live: prod
	deploy release publish ship: promote
	compare difference: diff
	statistic metric usage figure: stat
	backup download: export
	test try simulate: dry
	run trigger start fire: execute
	pause stop disable: cancel
	resume enable disable edit change modify rename reschedule set: update patch
	remove erase drop destroy: delete
	delete: remove
	new make add schedule: create
	show see view read check fetch find look what which many much: get list
	all every: list
	list: get
	quota: limit
	whoami who: profile
	webhook: connection
	key token: apikey`

// everydayPhrases become one word before a query is split.
var everydayPhrases = [][2]string{
	{"money back", "refund"}, {"pay back", "refund"}, {"take back", "revert"}, {"top up", "topup"}, {"back up", "backup"},
	{"turn off", "disable"}, {"turn on", "enable"}, {"switch off", "disable"}, {"switch on", "enable"}, {"api key", "apikey"}, {"roll back", "rollback"},
}

const fillerWords = " a an the to of for in on at by from with and or my our me i we is are am do does did can how please want need his her their its it this that some "

var synonyms = sync.OnceValue(func() map[string][]string {
	table := map[string][]string{}
	for line := range strings.Lines(everydayWords) {
		everyday, ours, _ := strings.Cut(line, ":")
		for _, word := range terms(everyday) {
			table[word] = append(table[word], terms(ours)...)
		}
	}
	return table
})

// terms returns the stems of the words in text that carry meaning.
func terms(text string) (stems []string) {
	for word := range strings.FieldsFuncSeq(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		if len(word) > 1 && !strings.Contains(fillerWords, " "+word+" ") {
			stems = append(stems, stem(word))
		}
	}
	return stems
}

// stem makes create, creates, created and creating the same.
func stem(word string) string {
	for _, ending := range []string{"s", "ing", "ed", "e"} {
		if start, found := strings.CutSuffix(word, ending); found && len(start) >= 3 {
			word = start
		}
	}
	return word
}

// An indexed action has its words at hand.
type indexed struct {
	id, summary []string
	builtIn     bool
}

// A wordIndex is built by the first search. It follows the order of the runnable actions.
type wordIndex struct {
	once    sync.Once
	actions []indexed
}

func newIndex(actions []*Action) []indexed {
	index := make([]indexed, len(actions))
	for i, action := range actions {
		index[i] = indexed{id: terms(action.ID), summary: terms(action.Summary)}
		if own := Builtin().row(action.ID); own != nil {
			index[i].builtIn, index[i].summary = true, append(index[i].summary, terms(own.Summary)...)
		}
	}
	return index
}

// rank returns the actions that share a word with the query, best first, and their scores.
// A rare word counts for more than a common one, and a word of the id for more than one
// of the summary. An id of which the query explains little counts for less.
func (c *Catalog) rank(query string) ([]*Action, map[*Action]float64) {
	const inID, inSummary, bySynonym, builtIn, maxWords = 3, 1, 0.8, 1.3, 20
	query = strings.ToLower(query)
	for _, phrase := range everydayPhrases {
		query = strings.ReplaceAll(query, phrase[0], phrase[1])
	}
	c.words.once.Do(func() { c.words.actions = newIndex(c.runnable) })
	index, words := c.words.actions, terms(query)
	scores, explained := make([]float64, len(index)), make([]uint64, len(index))
	for _, word := range words[:min(len(words), maxWords)] {
		hits, matching := make([]float64, len(index)), 0
		meanings := append([]string{word}, synonyms()[word]...)
		for i, action := range index {
			weight := 1.0
			for _, term := range meanings {
				for at, own := range action.id {
					if own == term {
						hits[i], explained[i] = max(hits[i], weight*inID), explained[i]|1<<at
					}
				}
				if hits[i] < weight*inSummary && slices.Contains(action.summary, term) {
					hits[i] = weight * inSummary
				}
				weight = bySynonym // all but the first are synonyms
			}
			if hits[i] > 0 {
				matching++
			}
		}
		rarity := math.Sqrt(math.Log(2 + float64(len(index))/float64(matching+1)))
		for i, hit := range hits {
			scores[i] += hit * rarity
		}
	}
	var ranked []*Action
	score := map[*Action]float64{}
	for i, action := range index {
		if scores[i] *= 2 + float64(bits.OnesCount64(explained[i]))/float64(max(len(action.id), 1)); action.builtIn {
			scores[i] *= builtIn
		}
		if scores[i] > 0 {
			ranked, score[c.runnable[i]] = append(ranked, c.runnable[i]), scores[i]
		}
	}
	slices.SortStableFunc(ranked, func(a, b *Action) int { return cmp.Compare(score[b], score[a]) })
	return ranked, score
}

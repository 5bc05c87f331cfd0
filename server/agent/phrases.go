package agent

import (
	"fmt"
	"regexp"
	"strings"
	"sync"

	"agentstack-sidecar/mcpclient/resource"
)

// No plain request is longer, so a longer prompt is not even looked at.
const maxRequestLength = 400

// The topics that are no [resource.Kind].
const (
	topicProfile = "profile"
	topicProject = "project"
)

// A topic is something to ask for, with the patterns that name it. Its name is
// that of its kind.
type topic struct {
	name             string
	english, russian string
}

// In the Russian patterns ~ is any ending of a word.
var topics = []topic{
	{resource.Projects.Name, `projects|project list`, `проекты|проектов`},
	{topicProfile, `(?:user )?profile|account(?: info| details)?`, `профиль|аккаунт`},
	{topicProject, `details|info|information`, `информаци~|детали|подробности|сведения|проект подробн~`},
	{resource.Summary.Name, `(?:usage )?(?:stats|statistics)|summary`, `статистик~|сводк~`},
	{resource.Users.Name, `users|members|user (?:list|count)`, `пользовател(?:и|ей)|участник(?:и|ов)`},
	{resource.Assets.Name, `assets?(?: catalog| inventory)|assets|asset list|inventory`, `(?:каталог )?ассет(?:ы|ов)|актив(?:ы|ов)|каталог|инвентарь`},
	{resource.Currencies.Name, `(?:in-game |ingame |custom )?currencies`, `(?:кастомн~ |игров~ |внутриигров~ )?валюты?`},
	{resource.Buffs.Name, `(?:active )?buffs|buff list`, `(?:активн~ )?бафф?(?:ы|ов)(?: активн[ыо])?`},
	{resource.Wallet.Name, `(?:ecosystem )?(?:wallet balance|wallet|(?:account )?balance)`, `баланс(?: кошелька)?|кошелек|монеты|денег(?: в кошельке| на счет[еу])?`},
	{resource.Rules.Name, `(?:logic )?rules|rule list`, `правила?`},
	{resource.Transactions.Name, `(?:recent )?(?:transactions|payments)|(?:payment|transaction) history`, `(?:истори~ )?(?:транзакци[ий]|платеж(?:и|ей))`},
	{resource.Tasks.Name, `(?:scheduler |scheduled |cron )?tasks|(?:scheduler|scheduled|cron) jobs|scheduler`, `(?:запланированн~ )?задачи?(?: планировщика| по расписанию)?|планировщик`},
}

// An intent is a request that was understood.
type intent struct {
	topic string
	where string // what should be a project's name or id, or ""
	// bySlash is set if a slash command gave the topic, whatever the words are.
	bySlash bool
}

// The grammars list whole requests. Looking for key words would take "delete all
// users" and "how do buffs work" for requests; matching every word cannot.
var grammars = []func() *regexp.Regexp{sync.OnceValue(english), sync.OnceValue(russian)}

func english() *regexp.Regexp {
	const (
		courtesy = `hi|hey|hello|ok|please|thanks|thank you|now|right now|for me|(?:can|could|would|will) you|can i|let me|(?:i want|i need|i'd like|i would like) to`
		show     = `(?:(?:show|list|get|display|view|see|give|tell|fetch|retrieve|print|check)(?: me| us)? )?`
		ours     = `(?:my|our|the|this) `
		which    = `(?:(?:(?:a )?list of|all of|all|my|our|the|this|current|selected|available|agentstack|project|project's) )*`
		this     = `(?:(?:my|our|the|this|current|selected|active|agentstack) )*project`
		where    = `(?: (?:in|for|of|from|on|about) (?:` + this + `|agentstack|my account|(?P<where>.+?)))??`
	)
	what := anyTopic(func(t topic) string { return t.english })
	return grammar(courtesy,
		show+which+what+`(?: list)?`+where,
		show+`(?:(?P<where>project #?\d+)|(?P<where>\S+)'s) `+what,
		`(?:what is|what's|what are|who are|tell me about) `+ours+which+what+where,
		`(?:what|which|how many) `+which+what+` (?:do (?:i|we) have|are there|exist|does `+this+` have|does (?P<where>.+) have)`+where,
		`(?:how many|(?:the )?number of|count) `+which+what+`(?: are)?`+where,
		`(?:what|which|how many) (?:(?P<buffs>buffs are active)|(?P<scheduler>tasks are scheduled))`+where,
		`(?P<wallet>how much (?:money )?(?:do (?:i|we) have|is in `+ours+`wallet))`+where,
		`(?P<profile>who am i(?: (?:signed|logged) in as)?|whoami)`,
		`(?P<projects>list (?:my )?project)`,
		`(?P<project>show|show me|get|describe|tell me about) (?:`+this+`|(?P<where>project .+?))`,
	)
}

func russian() *regexp.Regexp {
	const (
		courtesy = `привет|пожалуйста|спасибо|сейчас|можешь|можете|(?:я )?хочу`
		show     = `(?:(?:покажи(?:те)?|показать|выведи(?:те)?|вывести|дай(?:те)?|перечисли(?:те)?|получи(?:ть)?|посмотреть|проверь(?:те)?)(?: мне| нам)? )?`
		have     = `(?: у меня| у нас| есть| сейчас| всего)*`
		which    = `(?:(?:список|перечень|все|всех|мо(?:й|я|ю|и|их)|наш~|текущ~|доступн~) )*`
		project  = `(?:(?:мо[еий]~|наш~|эт~|текущ~|выбранн~) )*(?:проект[аеу]?|(?P<where>проект[аеу]? .+?))`
		where    = `(?: (?:(?:в|для|у|из|по|о|об) )?` + project + `| (?:в|для|у|из|по) (?P<where>.+?))??`
	)
	what := anyTopic(func(t topic) string { return t.russian })
	return grammar(courtesy,
		show+which+what+where,
		`(?:как(?:ой|ая|ие|ов|ова|овы)|сколько)`+have+` `+which+what+have+where,
		`(?P<profile>кто я)`,
		`(?P<project>покажи|опиши|расскажи об?) `+project,
	)
}

// anyTopic is a pattern with one group for each topic, named for it.
func anyTopic(words func(topic) string) string {
	groups := make([]string, len(topics))
	for i, t := range topics {
		groups[i] = fmt.Sprintf("(?P<%s>%s)", t.name, words(t))
	}
	return "(?:" + strings.Join(groups, "|") + ")"
}

func grammar(courtesy string, requests ...string) *regexp.Regexp {
	pattern := fmt.Sprintf(`^(?:(?:%[1]s) )*(?:%[2]s)(?: (?:%[1]s))*$`, courtesy, strings.Join(requests, "|"))
	return regexp.MustCompile(strings.ReplaceAll(pattern, "~", "[а-я]*"))
}

// understand returns what a prompt asks for. It has no topic unless the prompt
// is wholly a plain request.
func understand(prompt string) intent {
	if len(prompt) > maxRequestLength {
		return intent{}
	}
	prompt = strings.TrimPrefix(normalize(prompt), "@agentstack ")
	for _, compiled := range grammars {
		var found intent
		for i, text := range compiled().FindStringSubmatch(prompt) {
			switch name := compiled().SubexpNames()[i]; {
			case text == "" || name == "":
			case name != "where":
				found.topic = name
			case found.where != "":
				return intent{}
			default:
				found.where = text
			}
		}
		if found.topic != "" && (found.where == "" || !isAboutAccount(found.topic)) {
			return found
		}
	}
	return intent{}
}

func isAboutAccount(topic string) bool {
	return topic == resource.Projects.Name || topic == topicProfile
}

// normalize removes the differences in case, spacing and punctuation between
// ways of typing the same words.
func normalize(text string) string {
	plain := strings.Map(func(r rune) rune {
		switch {
		case r == 'ё':
			return 'е'
		case r == '’':
			return '\''
		case strings.ContainsRune("\"“”«»`.,:!?\uFEFF", r):
			return ' '
		}
		return r
	}, strings.ToLower(text))
	return strings.Join(strings.Fields(plain), " ")
}

var projectPhrase = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(?:(?:in|for|of|в|для) )?(?:the |my |our )?(?P<before>(?:project|проект[аеу]?) (?:id |named |called )?)?['#№]?(?P<name>.+?)'?(?P<after> project)?$`)
})

// projectNamed takes "Harbor" out of "the Harbor project". certain means that
// the words say it is a project.
func projectNamed(where string) (name string, certain bool) {
	match := projectPhrase().FindStringSubmatch(where)
	if match == nil {
		return where, false
	}
	return match[2], match[1] != "" || match[3] != ""
}

package jsonlang

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.lsp.dev/protocol"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/catalog"
	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/server/jsonc"
	"agentstack-sidecar/server/position"
)

// A Completer collects what can be typed at one place in a half-typed text.
type Completer struct {
	jsonc.Place
	// Snippets says whether the editor takes them.
	Snippets bool
	// Placeholder gives the value that is inserted with a key.
	Placeholder func(catalog.Param) string
	// Typed is the part of the token before the cursor.
	Typed string
	List  protocol.CompletionList

	text     string
	comments []jsonc.Span
	offset   int
	mapper   *position.Mapper
	replaced protocol.Range // the token, without its quotes
	quoted   bool           // the opening quote is there
	sealed   bool           // the closing quote is there too
}

// NewCompleter starts a completion in text, of which [jsonc.Scan] gave root and comments.
func NewCompleter(text string, root *jsonc.Node, comments []jsonc.Span, mapper *position.Mapper, at protocol.Position) *Completer {
	offset := mapper.Offset(at)
	c := &Completer{Place: jsonc.Locate(root, offset), Placeholder: Placeholder, text: text, comments: comments, offset: offset, mapper: mapper}
	replaced := jsonc.Span{Start: offset, End: offset}
	if token := c.Token; token.Is(jsonc.KindWord) {
		replaced = token.Span
	} else if token != nil && offset > token.Start {
		c.quoted, replaced.Start = true, token.Start+1
		// An open quote pairs up with the next string's, and takes in the punctuation between.
		if c.sealed = token.Closed && offset < token.End && !strings.ContainsAny(text[offset:token.End], ",:{}"); c.sealed {
			replaced.End = token.End - 1
		}
	}
	c.Typed, c.replaced = text[replaced.Start:offset], mapper.Range(replaced.Start, replaced.End)
	return c
}

// AddKeys offers the members of schema that the object lacks, the required ones first. schema may be nil.
func (c *Completer) AddKeys(schema *catalog.Schema) {
	if schema == nil {
		return
	}
	for _, required := range []bool{true, false} {
		for _, param := range schema.Params {
			present := slices.ContainsFunc(c.Container.Members, func(m jsonc.Member) bool { return m.Key != c.Token && m.Key.Text == param.Name })
			if param.Required != required || present {
				continue
			}
			var tail string
			if c.Member == nil || c.Member.Colon == 0 {
				tail = ": " + c.TabStop(1, param)
			}
			c.AddString(param.Name, protocol.CompletionItemKindProperty, describeType(&param), tail).Documentation = protocol.String(param.Description)
		}
	}
}

// AddChoices offers the values of a parameter that has only a few.
func (c *Completer) AddChoices(param *catalog.Param) {
	for _, choice := range param.Choices() {
		c.AddString(choice, protocol.CompletionItemKindEnumMember, "", "")
	}
	if slices.Contains(param.Types, "boolean") {
		c.AddValue("true", "", "true")
		c.AddValue("false", "", "false")
	}
}

// TabStop returns the value of a parameter, as a snippet if the editor takes them.
func (c *Completer) TabStop(n int, param catalog.Param) string {
	value := c.Placeholder(param)
	switch {
	case !c.Snippets:
		return value
	case len(param.Types) == 0 && len(param.Enum) == 0:
		return fmt.Sprint("$", n)
	case value == `""` || value == "{}" || value == "[]":
		return fmt.Sprintf("%c$%d%c", value[0], n, value[1])
	}
	return fmt.Sprintf("${%d:%s}", n, c.Escape(value))
}

// CanType reports false in a comment, and right beside a string.
func (c *Completer) CanType() bool {
	besideString := c.Token.Is(jsonc.KindString) && (c.offset == c.Token.Start || c.offset == c.Token.End && c.Token.Closed)
	return !besideString && !slices.ContainsFunc(c.comments, func(comment jsonc.Span) bool {
		return comment.Start < c.offset && (c.offset < comment.End || c.offset == comment.End && c.text[comment.Start+1] == '/')
	})
}

// Escape keeps text from being taken for a snippet's syntax.
func (c *Completer) Escape(text string) string {
	if !c.Snippets || !strings.ContainsAny(text, `\$}`) {
		return text
	}
	return strings.NewReplacer(`\`, `\\`, `$`, `\$`, `}`, `\}`).Replace(text)
}

// AddString offers a string, with whichever quotes are missing, and then tail.
func (c *Completer) AddString(text string, kind protocol.CompletionItemKind, detail, tail string) *protocol.CompletionItem {
	insert, replaced := string(rawjson.Quote(text)), c.replaced
	if c.quoted {
		insert = insert[1:]
	}
	switch {
	case tail != "":
		insert = c.Escape(insert) + tail
		if c.sealed {
			replaced.End.Character++
		}
	case c.sealed:
		insert = insert[:len(insert)-1]
	}
	if !catalog.ValidID(text) {
		text = mcpclient.Line(text, 200)
	}
	return c.add(text, kind, detail, replaced, insert, tail != "")
}

// AddValue offers a value that is not a string. Its only snippet syntax is $N and ${1:word}.
func (c *Completer) AddValue(label, detail, snippet string) {
	if c.quoted {
		return
	}
	if !c.Snippets {
		if before, rest, ok := strings.Cut(snippet, "${1:"); ok {
			snippet = before + strings.Replace(rest, "}", "", 1)
		}
		snippet = strings.NewReplacer("$1", "", "$2", "").Replace(snippet)
	}
	c.add(label, protocol.CompletionItemKindValue, detail, c.replaced, snippet, true)
}

// AddValueOverQuotes is AddValue that also replaces the empty quotes which completing a key leaves behind.
func (c *Completer) AddValueOverQuotes(label, detail, snippet string) {
	if !c.sealed || c.Token.Text != c.Typed || !strings.HasPrefix(label, c.Typed) {
		c.AddValue(label, detail, snippet)
		return
	}
	unquoted := *c
	unquoted.quoted, unquoted.replaced = false, c.mapper.Range(c.Token.Start, c.Token.End)
	unquoted.AddValue(label, detail, snippet)
	c.List = unquoted.List
	c.List.Items[len(c.List.Items)-1].FilterText = protocol.NewOptional(`"` + label)
}

func (c *Completer) add(label string, kind protocol.CompletionItemKind, detail string, replaced protocol.Range, insert string, isSnippet bool) *protocol.CompletionItem {
	item := protocol.CompletionItem{
		Label: label, Kind: kind, Detail: protocol.NewOptional(detail),
		SortText: protocol.NewOptional(strconv.Itoa(1_000_000 + len(c.List.Items))),
		TextEdit: &protocol.TextEdit{Range: replaced, NewText: insert},
	}
	if isSnippet && c.Snippets {
		item.InsertTextFormat = protocol.InsertTextFormatSnippet
	}
	c.List.Items = append(c.List.Items, item)
	return &c.List.Items[len(c.List.Items)-1]
}

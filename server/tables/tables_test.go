package tables_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/catalog"
	"agentstack-sidecar/server/tables"
)

func typed(cell tables.Cell, types string) string {
	value, err := cell.As(&catalog.Param{Types: strings.Fields(types)})
	if err != nil {
		return "!" + err.Error()
	}
	return string(value)
}

// read returns the lines of a file, with the cells of the columns given as name:type.
func read(content string, columns ...string) string {
	var wanted []tables.Want
	for _, column := range columns {
		wanted = append(wanted, tables.Want{Name: strings.Split(column, ":")[0]})
	}
	table, err := tables.Read([]byte(content), wanted)
	if err != nil {
		return err.Error()
	}
	var rows []string
	for _, row := range table {
		text := fmt.Sprint(row.Line)
		for i, cell := range row.Cells {
			if text += " "; cell.Text != "" {
				text += typed(cell, strings.Split(columns[i], ":")[1])
			}
		}
		rows = append(rows, text)
	}
	return strings.Join(rows, "|")
}

func wantPart(t *testing.T, what, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("%q gives %s, want %s", what, got, want)
	}
}

// The samples were saved by LibreOffice Calc 7.4.
func TestFilesAsCalcSavesThem(t *testing.T) {
	const want = `4 "Player9013@Example.com" 1234.50 true|6 "player9014@example.com" -4.50 false`
	for name, note := range map[string]string{
		"calc-comma.csv": `4 "Grüße; \"Ana\", hi"|6 "two\nlines"`, "calc-semicolon-german.csv": `Grüße`, "calc-tab-utf16.txt": `Grüße`,
		"calc-windows-1252.csv": "4 !is not in UTF-8",
	} {
		content, err := os.ReadFile(filepath.Join("testdata", name))
		if got := read(string(content), "email:string", "amount:number", "vip:boolean"); got != want || err != nil {
			t.Errorf("%s gives %s, %v", name, got, err)
		}
		wantPart(t, name, read(string(content), "note:string"), note)
		wantPart(t, name, read(string(content), "order_id:string"), "4 !is a number that a spreadsheet has shortened")
		if got := fmt.Sprint(tables.Columns(content)); got != "[E-Mail Amount Note VIP Order ID]" {
			t.Errorf("%s has the columns %s", name, got)
		}
	}
}

func TestLayouts(t *testing.T) {
	for content, want := range map[string]string{
		"name,days\nAna,7\n":                           `2 "Ana" 7`,
		"\uFEFF\"name\";days\r\nAna;7\r\n;\r\n":        `2 "Ana" 7`,
		"sep=|\r\nname|days\r\nAna|7":                  `3 "Ana" 7`,
		"name,days\rAna,7\r":                           `2 "Ana" 7`,
		"A 5\" title, name\n\n DAYS\t Name\n7\tAna \n": `4 "Ana" 7`,
		"name, days,,\n\"Ana\", \"7\"\n":               `2 "Ana" 7`,
		"\n{\"Name\":\"Ana\",\"days\":\"7\"}\n":        `2 "Ana" 7`,
		"[\n {\"name\":\"Ana\",\n\"days\":7}\n]":       `2 "Ana" 7`,

		"name,days,Name\nAna,7,Bo\n":                       `Line 1 has the column "Name" twice.`,
		"name,days\nAna,1,234\n":                           "Line 2 has 3 cells, but the header has 2.",
		"name,days\nAna,7\n\"Bo,7\nCy,7\n":                 "Line 3 has a quotation mark",
		"name,days\nAna,7\nname,days\n":                    "Line 3 repeats the header.",
		"Title\nname;day\nAna;7\n":                         `It has no column "days". Line 2 has: name, day.`,
		"name,days\nAna,7\nBo,1\nTotal,8\n,\n":             `Line 4 starts with "Total", and looks like the sum`,
		"id,name,days\n1,Ana,7\n2,Bo,1\n,Grand total:,8\n": `Line 4 starts with "Grand total:"`,
		"name,days\n,\n":                                   "It has no rows.",
		"":                                                 "It has no rows.",
		"PK\x03\x04\x00":                                   "It is not text.",
		"{\"name\":\"Ana\",\"days\":7}\n{\"na":             "Line 2 is not valid JSON",
		"{\"name\":\"Ana\",\"days\":7}\n7":                 "Line 2 is not a JSON object.",
	} {
		if got := read(content, "name:string", "days:integer"); !strings.HasPrefix(got, want) || strings.Contains(got, "|") {
			t.Errorf("%q gives %s, want %s", content, got, want)
		}
	}
	wantPart(t, "one column", read("name\nAna, Bo\n", "name:string"), "Line 2 has 2 cells")
	wantPart(t, "semicolons", read("name;n\nAna;1.234\n", "n:number"), "two different numbers")
	wantPart(t, "tabs", read("name\tn\nAna\t1.234\n", "n:number"), "two different numbers")
	wantPart(t, "a point elsewhere", read("name\tn\nAna\t1.234\nBo\t4.25\n", "n:number"), "2 1.234|3 4.25")
	wantPart(t, "a comma elsewhere", read("name,n\nAna,1.234\nBo,\"4,25\"\n", "n:number"), "two different numbers")
	wantPart(t, "a shortened id", read(`{"n":9.00719E+15}`, "n:integer"), "has shortened")
	wantPart(t, "too many", read("n\n"+strings.Repeat("1\n", tables.MaxRows+1), "n:number"), "over the limit of 100000 rows")
}

func TestTypesComeFromTheSchema(t *testing.T) {
	for _, c := range [][3]string{
		{"007", "string", `"007"`}, {"true", "string", `"true"`}, {"007", "integer", `7`}, {"007", "integer string", `"007"`},
		{"9007199254740993", "integer", `9007199254740993`}, {"7.00", "integer", `7`}, {"+7", "integer string", `7`},
		{"1.10", "number", `1.10`}, {"1.234", "number", `1.234`}, {"0,125", "number", `0.125`}, {"1,234,567", "integer", `1234567`},
		{"1\u202F234,5", "number", `1234.5`}, {"−3", "number", `-3`}, {"1e-7", "number", `1e-7`}, {"Yes", "boolean", `true`},
		{`{"a": 1.10}`, "object", `{"a":1.10}`}, {"Ana", "", `"Ana"`}, {"00123", "", `"00123"`},

		{"1,234", "number", "!can be read as two"}, {"1,234", "number string", "!can be read as two"}, {"1.000", "integer", "!can be read as two"},
		{"7.5", "integer", "!is not a whole"}, {"$5", "number", "!is not a number"}, {"50%", "number", "!is not a number"},
		{"9.00719E+15", "integer", "!is a number that"}, {"#N/A", "string", "!is a spreadsheet's"}, {"WAHR", "boolean", "!is not of type"},
		{"{", "object", "!is not valid JSON"}, {"100", "", "!may or may not"}, {"TRUE", "", "!may or may not"}, {"4,5", "", "!may or may not"},
	} {
		if got := typed(tables.Cell{Text: c[0]}, c[1]); got != c[2] && (c[2][0] != '!' || !strings.HasPrefix(got, c[2])) {
			t.Errorf("%s as %s gives %s, want %s", c[0], c[1], got, c[2])
		}
	}
}

var exported = []string{
	`{"id":9007199254740993,"n":-1.10,"price":"-4.50","text":"=1+1","data":{"a":{"b":"'x"},"c.d":[1, 2]},"none":null}`,
	`{"id":2,"text":"-a\n\"b\",c","data":null,"@x":{}}`,
}

func write(format tables.Format, rows []string, fields ...string) string {
	var out strings.Builder
	if err := tables.Write(&out, rows, format, fields); err != nil {
		return out.String() + "!" + err.Error()
	}
	return out.String()
}

func TestWrite(t *testing.T) {
	var inventories []string
	for i := range 200 {
		inventories = append(inventories, fmt.Sprintf(`{"items":{"i%d":1}}`, i))
	}
	for _, c := range [][2]string{
		{write(tables.CSV, exported), "id,n,price,text,data.a.b,data.c\\.d,none,'@x\n9007199254740993,-1.10,-4.50,'=1+1,''x,\"[1,2]\",,\n2,,,\"'-a\n\"\"b\"\",c\",,,,{}\n"},
		{write(tables.TSV, exported, "data.a", `data.c\.d.1`, "id"), "data.a\tdata.c\\.d.1\tid\n\"{\"\"b\"\":\"\"'x\"\"}\"\t2\t9007199254740993\n\t\t2\n"},
		{write(tables.JSONLines, exported, "n", "data.a.b"), "{\"n\":-1.10,\"data.a.b\":\"'x\"}\n{}\n"},
		{write(tables.JSON, exported[1:], "id"), "[\n  {\n    \"id\": 2\n  }\n]\n"},
		{write(tables.Aligned, exported, "id", "text"), "id                text\n9007199254740993  =1+1\n2                 -a \"b\",c\n"},
		{write(tables.Excel, nil, "id"), "\uFEFFid\n"},
		{write(tables.JSON, nil), "[]\n"},
		{write(tables.CSV, exported[1:], "mail"), `!No row has the field "mail". There are: id, text, data, @x.`},
		{write(tables.CSV, inventories)[:20], "items\n\"{\"\"i0\"\":1}\"\n\""},
	} {
		if c[0] != c[1] {
			t.Errorf("got\n%s\nwant\n%s", c[0], c[1])
		}
	}
}

func TestAnExportCanBeReadAgain(t *testing.T) {
	for _, format := range []tables.Format{tables.CSV, tables.Excel, tables.TSV, tables.JSONLines, tables.JSON} {
		got := read(write(format, exported), "id:integer", "n:number", "price:string", "text:string", "data.a.b:string")
		wantPart(t, string(format), got, ` 9007199254740993 -1.10 "-4.50" "=1+1" "'x"|`)
		wantPart(t, string(format), got, ` 2   "-a\n\"b\",c" `)
	}
}

func TestProgressOfTheFirstFormatOpens(t *testing.T) {
	folder := t.TempDir()
	sample, _ := os.ReadFile("testdata/progress-v1.jsonl")
	put := func(content string) {
		if err := os.WriteFile(filepath.Join(folder, "r.jsonl"), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	put(string(sample) + `{"state":"done","rows":["e-1"` + strings.Repeat(`,"cut off"`, 20))
	p, err := tables.OpenProgress(folder, "r")
	if err != nil {
		t.Fatal(err)
	}
	if _, err := tables.OpenProgress(folder, "r"); mcpclient.KindOf(err) != mcpclient.Conflict {
		t.Errorf("a second run gets %v", err)
	}
	err = p.Note(tables.Sent, "f-1")
	p.Close()
	if p, _ = tables.ReadProgress(folder, "r"); err != nil || p.Source != "/gifts/gift.csv" {
		t.Fatal(p, err)
	}
	for row, want := range map[string]tables.State{"a-1": tables.Done, "b-1": tables.Partial, "c-1": tables.Refused, "d-1": tables.Unsent, "e-1": tables.Sent, "f-1": tables.Sent} {
		if got := p.Rows[row].State; got != want {
			t.Errorf("%s is %q, want %q", row, got, want)
		}
	}
	for content, want := range map[string]string{"{\"version\":2}\n": "newer release", string(sample) + "junk\n": "damaged"} {
		put(content)
		_, err := tables.OpenProgress(folder, "r")
		wantPart(t, want, fmt.Sprint(err), want)
	}
}

func FuzzRead(f *testing.F) {
	for _, seed := range []string{"sep=;\r\nTitle\r\nA;b\r\n\"x\"\"\";1.234,5\r\n", "a\tb\n'=1\t{\"c\":1}\n", `[{"a":"","b":1e3}]`, "{\"a\":null,\"b\":\" \"}\n", "\xff\xfea\x00,\x00b\x00"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		tables.Columns(content)
		table, err := tables.Read(content, []tables.Want{{Name: "a", Group: "either"}, {Name: "b", Group: "either"}})
		if err != nil {
			return
		}
		for _, row := range table {
			for _, cell := range row.Cells {
				for _, types := range []string{"", "string", "integer", "number", "boolean", "object", "array", "integer string"} {
					if cell.Text == "" {
						break
					}
					param := &catalog.Param{Types: strings.Fields(types)}
					if value, err := cell.As(param); err == nil && (!value.IsValid() || !param.Allows(catalog.TypeOf(string(value)))) {
						t.Errorf("%q as %q gives %s", cell.Text, types, value)
					}
				}
			}
		}
	})
}

// Whatever a record holds, it is refused, or else it takes a new entry and keeps the old ones.
func FuzzProgress(f *testing.F) {
	sample, _ := os.ReadFile("testdata/progress-v1.jsonl")
	f.Add(sample)
	f.Add(sample[:len(sample)/2])
	folder := f.TempDir()
	f.Fuzz(func(t *testing.T, content []byte) {
		if err := os.WriteFile(filepath.Join(folder, "r.jsonl"), content, 0o600); err != nil {
			t.Fatal(err)
		}
		before, err := tables.OpenProgress(folder, "r")
		if err != nil {
			return
		}
		err = before.Note(tables.Sent, "new-1")
		before.Close()
		after, unreadable := tables.ReadProgress(folder, "r")
		if err != nil || unreadable != nil || !maps.EqualFunc(before.Rows, after.Rows, func(a, b tables.Mark) bool { return a.State == b.State }) {
			t.Errorf("%v became %v: %v, %v", before, after, err, unreadable)
		}
	})
}

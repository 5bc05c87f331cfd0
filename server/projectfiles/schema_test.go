package projectfiles_test

import "testing"

func TestAPlanFailsWhereTheSchemaWouldStopTheApply(t *testing.T) {
	w := pulled(t)
	files := w.snapshot()
	for name, test := range map[string]struct{ text, want string }{
		"assets/new.json":    {`{"name": "New"}`, `required parameter "type"`},
		"rules/restock.json": {with(w.read("rules/restock.json"), "enabled", `"false"`), "must be of type boolean"},
	} {
		w.write(name, test.text)
		_, err := w.compare(options{})
		if err == nil {
			t.Fatalf("the plan passed %s", name)
		}
		w.wantText(err.Error(), name, test.want)
		w.restore(files)
	}
}

func TestAPlanNamesAFieldThatTheServiceDoesNotList(t *testing.T) {
	w := pulled(t)
	w.edit("rules/restock.json", "enabeld", "false")
	w.write("scheduler/new.json", `{"name": "New", "schedule": "0 3 * * *", "action": "storage.cleanup_temp"}`)
	w.wantPlan(options{}, counts{Add: 2}, `no field "enabeld"`, `no field "action"`)
}

package commands

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"agentstack-sidecar/mcpclient"
	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/mcpclient/resource"
	"agentstack-sidecar/server/changes"
	"agentstack-sidecar/server/wire"
	"agentstack-sidecar/treeview"
)

const (
	// wholeProject stands in place of a user, and forever in place of a number of days.
	wholeProject = "project"
	forever      = "forever"
	maxBuffDays  = 36500
)

func buffCommands() []Command {
	user := param{"user", "id", "The id or email of the user who has it. Leave it out for a buff of the project."}
	buff := param{"buffId", "id", "The buff. The default is to offer the active ones."}
	return []Command{
		{
			Name: "grantBuff", Title: "Grant Buff", Writes: true, Icon: "zap", Inline: true, run: grantBuff,
			On:  on(treeview.Kind(resource.Users.Noun), treeview.Kind(resource.Buffs.Name), treeview.Kind(resource.UserBuffs.NodeKind)),
			Doc: "Gives a user a new buff. It asks first if the buff never ends, or is for the whole project.",
			params: []param{
				{"user", "id", "The user's id or email, or the word project."},
				{"name", "string", "The buff's name."},
				{"days", "id", "How many days it lasts. Without it, or with forever, it never ends."},
				{"effects", "json", `Values by path in the user's data, such as {"xp_multiplier": 2}.`},
			},
		},
		{
			Name: "extendBuff", Title: "Extend Buff", Writes: true, On: on(treeview.Kind(resource.Buffs.Noun)), run: extendBuff,
			When:   func(buff mcpclient.Record) bool { return resource.BuffExpiry(buff) != "" },
			Doc:    "Makes an active buff last longer. It cannot be undone.",
			params: []param{user, buff, {"days", "id", "How many days to add."}},
		},
		{
			Name: "revertBuff", Title: "Revert Buff", Writes: true, On: on(treeview.Kind(resource.Buffs.Noun)), params: []param{user, buff}, run: revertBuff,
			Doc: "Asks, and takes an active buff's effects back. It cannot be undone.",
		},
		{
			Name: "applyBuff", Title: "Apply Pending Buff", Writes: true, run: applyBuff,
			Doc: "Activates a buff that buffs.create_buff has made. It asks first for the whole project.",
			params: []param{
				{"buffId", "id", "The id of a pending buff."},
				{"userId", "id", "The id or email of the user who gets it. Without one an editor asks, and a shell means the whole project."},
			},
		},
	}
}

// findHolder settles who has a buff or gets it: a user, who becomes the command's row, or the project itself.
// It returns how a sentence names them. If nothing names one, it is the project where orProject is set, and otherwise it asks.
func (c *Call) findHolder(ctx context.Context, name string, orProject bool) (holder string, err error) {
	given := c.arg(name)
	isProject := strings.EqualFold(given, wholeProject)
	onUser, onProject := c.at.Kind == resource.Users && c.at.ID != "", c.at.Kind == resource.Buffs
	switch {
	case onUser && isProject, onProject && c.at.ID != "" && given != "" && !isProject:
		return "", invalid("The node is %s, but %s is %s.", quote(c.node), name, quote(given))
	case given != "" || onUser || c.tab.Kind == resource.Users && c.tab.ID != "":
	case onProject || orProject:
		isProject = true
	case c.at.Kind != resource.Users:
		choice, err := c.Choose(ctx, name, c.Command.Title+": for whom?", []wire.PickItem{
			{ID: "user", Label: "One user…"}, {ID: wholeProject, Label: "The whole project"},
		})
		if err != nil {
			return "", err
		}
		isProject = choice == wholeProject
	}
	if isProject {
		return "the whole project", c.findProject(ctx)
	}
	if err := c.findUser(ctx, name); err != nil {
		return "", err
	}
	return c.userName(), nil
}

func (c *Call) holderIsProject() bool { return c.row.ID == "" }

func (c *Call) holderParams(more mcpclient.Params) mcpclient.Params {
	return resource.HolderParams(c.project, c.row.ID, more)
}

func parseDays(text string) (int, error) {
	days, err := strconv.Atoi(text)
	if err != nil || days < 1 || days > maxBuffDays {
		return 0, invalid("%s is not a whole number of days from 1 to %d.", quote(text), maxBuffDays)
	}
	return days, nil
}

// activate sends a write that puts a buff into effect, which reverting it undoes.
func (c *Call) activate(ctx context.Context, w write, buffID, done string) (Result, error) {
	w.ask, w.params = w.ask || c.holderIsProject(), c.holderParams(w.params)
	w.whyFinal = "the buff's id never arrived. Revert Buff takes it back"
	w.undo = func(reply mcpclient.Record) []changes.InverseStep {
		if buffID = cmp.Or(reply.Text("buff_id", "buff.buff_id"), buffID); buffID == "" {
			return nil
		}
		return undoBy(resource.ActionRevertBuff, c.holderParams(mcpclient.Params{"buff_id": buffID}), changes.Field{})
	}
	reply, err := c.perform(ctx, w)
	if err != nil {
		return Result{}, err
	}
	result := Result{Message: resource.Sentences(done+c.in(ctx), expiry(reply), c.newID(buffID))}
	if buffID != "" && c.holderIsProject() {
		result.Reveal = resource.Buffs.Row(c.project, buffID).NodeID()
	} else if buffID != "" {
		c.Tree.Pin(c.row)
		result.Reveal = c.row.Child(resource.UserBuffs.Name).Child(buffID).NodeID()
	}
	return result, nil
}

func expiry(reply mcpclient.Record) string {
	if until := resource.BuffExpiry(reply); until != "" {
		return "It lasts until " + mcpclient.Line(until, 40) + "."
	}
	return ""
}

func grantBuff(ctx context.Context, c *Call) (Result, error) {
	holder, err := c.findHolder(ctx, "user", false)
	if err != nil {
		return Result{}, err
	}
	name, err := c.text(ctx, "name", "Name of the buff for "+holder)
	if err != nil {
		return Result{}, err
	}
	days, err := ask(ctx, c, question{name: "days", prompt: "How many days it lasts, or " + forever, fallback: "7", optional: true, skip: c.arg("name") != ""},
		func(text string) (int, error) {
			if strings.EqualFold(text, forever) {
				return 0, nil
			}
			return parseDays(text)
		})
	if err != nil {
		return Result{}, err
	}
	effects, err := ask(ctx, c, question{name: "effects", prompt: `Its effects, as JSON values by data path, such as {"xp_multiplier": 2}`}, parseEffects)
	if err != nil {
		return Result{}, err
	}
	w := write{ask: days == 0, action: resource.ActionGrantPermanentBuff, params: mcpclient.Params{"name": name, "effects": effects}}
	length := "good"
	if days > 0 {
		w.action, w.params["duration_days"], length = resource.ActionGrantBuff, days, resource.Count(days, "day")
	}
	what := "the buff " + quote(name) + " to " + holder + " for " + length
	w.summary = "Grant " + what
	return c.activate(ctx, w, "", "Granted "+what)
}

func parseEffects(text string) (jsontext.Value, error) {
	effects, err := parseObject("effects", text)
	if err == nil && rawjson.Equal(effects, jsontext.Value("{}")) {
		err = invalid("A buff needs at least one effect.")
	}
	return effects, err
}

func applyBuff(ctx context.Context, c *Call) (Result, error) {
	holder, err := c.findHolder(ctx, "userId", !c.mayAskMore())
	if err != nil {
		return Result{}, err
	}
	// The service lists only active buffs, so a pending one cannot be offered.
	id, err := c.text(ctx, "buffId", "Id of the pending buff to apply to "+holder)
	if err != nil {
		return Result{}, err
	}
	what := "the buff " + quote(id) + " to " + holder
	return c.activate(ctx, write{summary: "Apply " + what, action: resource.ActionApplyBuff, params: mcpclient.Params{"buff_id": id}}, id, "Applied "+what)
}

// findBuff returns the id of a buff that its holder has now, and how a sentence names it.
func (c *Call) findBuff(ctx context.Context) (id, what string, err error) {
	if id, err = c.agreedID(c.at.BuffID(), "buffId"); err != nil {
		return "", "", err
	}
	holder, err := c.findHolder(ctx, "user", id != "")
	if err != nil {
		return "", "", err
	}
	payload, err := c.Client.Call(ctx, c.project, resource.UserBuffs.Action, c.holderParams(mcpclient.Params{}))
	if err != nil {
		return "", "", err
	}
	buffs, err := resource.UserBuffs.Rows(payload, c.row.ID)
	buffs = slices.DeleteFunc(buffs, func(buff mcpclient.Record) bool {
		return id != "" && buff.ID != id || id == "" && !c.Command.appliesTo(buff)
	})
	var buff mcpclient.Record
	switch {
	case err != nil:
	case len(buffs) == 0 && id == "":
		err = mcpclient.Errorf(mcpclient.NotFound, "There is no buff for %s on %s%s", c.Command.Title, holder, c.in(ctx))
	case len(buffs) == 0:
		err = mcpclient.Errorf(mcpclient.NotFound, "No buff %s is active on %s%s If it is another user's, give user.", quote(id), holder, c.in(ctx))
	case id == "":
		buff, err = c.pick(ctx, "buffId", resource.Buffs, buffs)
	default:
		buff = buffs[0]
	}
	return buff.ID, "the buff " + quote(cmp.Or(buff.Name(), buff.ID)) + " of " + holder, err
}

func extendBuff(ctx context.Context, c *Call) (Result, error) {
	id, what, err := c.findBuff(ctx)
	if err != nil {
		return Result{}, err
	}
	// It has no fallback, since no question follows and the days cannot be taken back.
	days, err := ask(ctx, c, question{name: "days", prompt: "How many days to add to " + what}, parseDays)
	if err != nil {
		return Result{}, err
	}
	what += " by " + resource.Count(days, "day")
	reply, err := c.perform(ctx, write{
		summary: "Extend " + what, ask: c.holderIsProject(), detail: "This cannot be undone.",
		action: resource.ActionExtendBuff, params: c.holderParams(mcpclient.Params{"buff_id": id, "additional_days": days}),
		whyFinal: "the service cannot shorten a buff. Revert Buff ends it",
	})
	if err != nil {
		return Result{}, err
	}
	return Result{Message: resource.Sentences("Extended "+what+c.in(ctx), expiry(reply))}, nil
}

func revertBuff(ctx context.Context, c *Call) (Result, error) {
	id, what, err := c.findBuff(ctx)
	if err != nil {
		return Result{}, err
	}
	reply, err := c.perform(ctx, write{
		summary: "Revert " + what, ask: true, detail: "This cannot be undone.",
		action: resource.ActionRevertBuff, params: c.holderParams(mcpclient.Params{"buff_id": id}),
		whyFinal: "a reverted buff cannot be applied again. Grant Buff makes a new one",
	})
	if err != nil {
		return Result{}, err
	} else if reply.Text("reverted") == "false" {
		return Result{}, mcpclient.Errorf(mcpclient.Service, "The service did not revert %s. %s", what, mcpclient.Line(reply.Text("message", "reason"), 200))
	}
	return Result{Message: "Reverted " + what + c.in(ctx)}, nil
}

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
	"agentstack-sidecar/server/session"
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
	return []Command{
		{
			Name: "grantBuff", Title: "Grant Buff", Writes: true, Icon: "zap", Inline: true, run: with(grantBuff),
			On:  on("user", "buffs", treeview.Kind(resource.UserBuffs.NodeKind)),
			Doc: "Gives a user a new buff. It asks first if the buff never ends, or is for the whole project.",
		},
		{
			Name: "extendBuff", Title: "Extend Buff", Writes: true, On: on("buff"), run: with(extendBuff),
			When: func(buff mcpclient.Record) bool { return resource.BuffExpiry(buff) != "" },
			Doc:  "Makes an active buff last longer. It cannot be undone.",
		},
		{
			Name: "revertBuff", Title: "Revert Buff", Writes: true, On: on("buff"), run: with(revertBuff),
			Doc: "Asks, and takes an active buff's effects back. It cannot be undone.",
		},
		{
			Name: "applyBuff", Title: "Apply Pending Buff", Writes: true, run: with(applyBuff),
			Doc: "Activates a buff that buffs.create_buff has made. It asks first for the whole project.",
		},
	}
}

// A holder is who has a buff: a user, or the project itself.
type holder struct {
	project mcpclient.ProjectID
	user    string // "" for the project
	name    string // in a sentence
}

func (h holder) isProject() bool { return h.user == "" }

func (h holder) params(more mcpclient.Params) mcpclient.Params {
	return resource.HolderParams(h.project, h.user, more)
}

// buffs returns the place under which the tree shows the holder's buffs.
func (h holder) buffs() resource.Ref {
	if h.isProject() {
		return resource.Buffs.Of(h.project)
	}
	return resource.Users.Row(h.project, h.user).Child(resource.UserBuffs.Name)
}

// holder finds whom the command is about. If nothing names one, it is the project where orProject is set, and otherwise the user is asked.
func (c *Call) holder(ctx context.Context, name string, given wire.ID, orProject bool) (holder, error) {
	isProject := strings.EqualFold(strings.TrimSpace(string(given)), wholeProject)
	switch onProject := c.At.Kind == resource.Buffs; {
	case isProject && c.At.Kind == resource.Users && c.At.ID != "", onProject && c.At.ID != "" && given != "" && !isProject:
		return holder{}, mcpclient.Errorf(mcpclient.Invalid, "The node is %s, but %s is %s.", quote(c.Node), name, quote(string(given)))
	case given != "":
	case onProject:
		isProject = true
	default:
		id, err := c.namedRow(resource.Users, name, "")
		if isProject = id == "" && orProject; err == nil && id == "" && !orProject && c.At.Kind != resource.Users {
			id, err = c.Choose(ctx, name, wire.PickParams{Title: c.Command.Title + ": for whom?", Items: []wire.PickItem{
				{ID: "user", Label: "One user…"}, {ID: wholeProject, Label: "The whole project"},
			}})
			isProject = id == wholeProject
		}
		if err != nil {
			return holder{}, err
		}
	}
	if isProject {
		project, err := c.project(ctx)
		return holder{project: project, name: "the whole project"}, err
	}
	at, user, err := c.user(ctx, name, given)
	if err != nil {
		return holder{}, err
	}
	return holder{at.Project, at.ID, c.userName(at, user)}, nil
}

func parseDays(text string) (int, error) {
	days, err := strconv.Atoi(text)
	if err != nil || days < 1 || days > maxBuffDays {
		return 0, mcpclient.Errorf(mcpclient.Invalid, "%s is not a whole number of days from 1 to %d.", quote(text), maxBuffDays)
	}
	return days, nil
}

// activate sends a write that puts a buff into effect, which reverting it undoes.
func (c *Call) activate(ctx context.Context, h holder, w write, buffID, done string) (Result, error) {
	w.Project, w.Ask, w.params = h.project, w.Ask || h.isProject(), h.params(w.params)
	w.whyFinal = "the buff's id never arrived. Revert Buff takes it back"
	w.undo = func(reply mcpclient.Record) *mcpclient.Step {
		if buffID = cmp.Or(reply.Text("buff_id", "buff.buff_id"), buffID); buffID == "" {
			return nil
		}
		return &mcpclient.Step{Action: resource.ActionRevertBuff, Params: h.params(mcpclient.Params{"buff_id": buffID})}
	}
	reply, err := c.perform(ctx, w)
	if err != nil {
		return Result{}, err
	}
	result := Result{Message: sentences(done+c.in(ctx, h.project), expiry(reply), c.newID(buffID))}
	if buffID != "" {
		if result.Reveal = h.buffs().Child(buffID).NodeID(); !h.isProject() {
			c.Tree.Pin(resource.Users.Row(h.project, h.user))
		}
	}
	return result, nil
}

func expiry(reply mcpclient.Record) string {
	if until := resource.BuffExpiry(reply); until != "" {
		return "It lasts until " + mcpclient.Line(until, 40) + "."
	}
	return ""
}

type grantArguments struct {
	User    wire.ID  `json:"user" doc:"The user's id or email, or the word project."`
	Name    string   `json:"name" doc:"The buff's name."`
	Days    wire.ID  `json:"days" doc:"How many days it lasts. Without it, or with forever, it never ends."`
	Effects JSONText `json:"effects" doc:"Values by path in the user's data, such as {\"xp_multiplier\": 2}."`
}

func grantBuff(ctx context.Context, c *Call, args grantArguments) (Result, error) {
	h, err := c.holder(ctx, "user", args.User, false)
	if err != nil {
		return Result{}, err
	}
	name, err := c.text(ctx, "name", args.Name, wire.InputParams{Prompt: "Name of the buff for " + h.name}, nil)
	if err != nil {
		return Result{}, err
	}
	days := 0
	_, err = c.optionalText(ctx, "days", string(args.Days), args.Name == "", wire.InputParams{Prompt: "How many days it lasts, or " + forever, Value: "7"},
		func(text string) (err error) {
			if !strings.EqualFold(text, forever) {
				days, err = parseDays(text)
			}
			return err
		})
	if err != nil {
		return Result{}, err
	}
	var effects jsontext.Value
	_, err = c.text(ctx, "effects", string(args.Effects), wire.InputParams{Prompt: `Its effects, as JSON values by data path, such as {"xp_multiplier": 2}`},
		func(text string) (err error) {
			if effects, err = object("effects", text); err == nil && rawjson.Equal(effects, jsontext.Value("{}")) {
				err = mcpclient.Errorf(mcpclient.Invalid, "A buff needs at least one effect.")
			}
			return err
		})
	if err != nil {
		return Result{}, err
	}
	w := write{action: resource.ActionGrantPermanentBuff, params: mcpclient.Params{"name": name, "effects": effects}}
	length := "good"
	if days > 0 {
		w.action, w.params["duration_days"], length = resource.ActionGrantBuff, days, resource.Count(days, "day")
	}
	what := "the buff " + quote(name) + " to " + h.name + " for " + length
	w.Change = session.Change{Summary: "Grant " + what, Verb: "Grant", Ask: days == 0}
	return c.activate(ctx, h, w, "", "Granted "+what)
}

type applyBuffArguments struct {
	BuffID wire.ID `json:"buffId" doc:"The id of a pending buff."`
	UserID wire.ID `json:"userId" doc:"The id or email of the user who gets it. Without one an editor asks, and a shell means the whole project."`
}

func applyBuff(ctx context.Context, c *Call, args applyBuffArguments) (Result, error) {
	h, err := c.holder(ctx, "userId", args.UserID, !c.mayAskMore())
	if err != nil {
		return Result{}, err
	}
	// The service lists only active buffs, so a pending one cannot be offered.
	id, err := c.text(ctx, "buffId", string(args.BuffID), wire.InputParams{Prompt: "Id of the pending buff to apply to " + h.name}, nil)
	if err != nil {
		return Result{}, err
	}
	what := "the buff " + quote(id) + " to " + h.name
	w := write{Change: session.Change{Summary: "Apply " + what, Verb: "Apply"}, action: resource.ActionApplyBuff, params: mcpclient.Params{"buff_id": id}}
	return c.activate(ctx, h, w, id, "Applied "+what)
}

// activeBuff returns a buff that its holder has now, and how a sentence names it.
func (c *Call) activeBuff(ctx context.Context, user, given wire.ID) (h holder, buffID, what string, err error) {
	if buffID, err = agreedID(c.At.BuffID(), "buffId", given); err != nil {
		return h, "", "", err
	}
	if h, err = c.holder(ctx, "user", user, buffID != ""); err != nil {
		return h, "", "", err
	}
	payload, err := c.Client.Call(ctx, h.project, resource.UserBuffs.Action, h.params(mcpclient.Params{}))
	if err != nil {
		return h, "", "", err
	}
	buffs, err := resource.UserBuffs.Rows(payload, h.user)
	if err != nil {
		return h, "", "", err
	}
	buffs = slices.DeleteFunc(buffs, func(buff mcpclient.Record) bool {
		return buffID != "" && buff.ID != buffID || buffID == "" && !c.Command.appliesTo(buff)
	})
	var buff mcpclient.Record
	switch {
	case len(buffs) == 0 && buffID == "":
		err = mcpclient.Errorf(mcpclient.NotFound, "There is no buff for %s on %s%s", c.Command.Title, h.name, c.in(ctx, h.project))
	case len(buffs) == 0:
		err = mcpclient.Errorf(mcpclient.NotFound, "No buff %s is active on %s%s If it is another user's, give user.", quote(buffID), h.name, c.in(ctx, h.project))
	case buffID == "":
		buff, err = c.pick(ctx, "buffId", resource.Buffs, buffs)
	default:
		buff = buffs[0]
	}
	return h, buff.ID, "the buff " + quote(cmp.Or(buff.Name(), buff.ID)) + " of " + h.name, err
}

type extendArguments struct {
	User   wire.ID `json:"user" doc:"The id or email of the user who has it. Leave it out for a buff of the project."`
	BuffID wire.ID `json:"buffId" doc:"The buff. The default is to offer the active ones."`
	Days   wire.ID `json:"days" doc:"How many days to add."`
}

func extendBuff(ctx context.Context, c *Call, args extendArguments) (Result, error) {
	h, id, what, err := c.activeBuff(ctx, args.User, args.BuffID)
	if err != nil {
		return Result{}, err
	}
	var days int
	_, err = c.text(ctx, "days", string(args.Days), wire.InputParams{Prompt: "How many days to add to " + what, Value: "7"}, func(text string) (err error) {
		days, err = parseDays(text)
		return err
	})
	if err != nil {
		return Result{}, err
	}
	what += " by " + resource.Count(days, "day")
	reply, err := c.perform(ctx, write{
		Change: session.Change{Project: h.project, Summary: "Extend " + what, Verb: "Extend", Ask: h.isProject(), Detail: "This cannot be undone."},
		action: resource.ActionExtendBuff, params: h.params(mcpclient.Params{"buff_id": id, "additional_days": days}),
		whyFinal: "the service cannot shorten a buff. Revert Buff ends it",
	})
	if err != nil {
		return Result{}, err
	}
	return Result{Message: sentences("Extended "+what+c.in(ctx, h.project), expiry(reply))}, nil
}

type buffArguments struct {
	User   wire.ID `json:"user" doc:"The id or email of the user who has it. Leave it out for a buff of the project."`
	BuffID wire.ID `json:"buffId" doc:"The buff. The default is to offer the active ones."`
}

func revertBuff(ctx context.Context, c *Call, args buffArguments) (Result, error) {
	h, id, what, err := c.activeBuff(ctx, args.User, args.BuffID)
	if err != nil {
		return Result{}, err
	}
	reply, err := c.perform(ctx, write{
		Change: session.Change{Project: h.project, Summary: "Revert " + what, Verb: "Revert", Ask: true, Detail: "This cannot be undone."},
		action: resource.ActionRevertBuff, params: h.params(mcpclient.Params{"buff_id": id}),
		whyFinal: "a reverted buff cannot be applied again. Grant Buff makes a new one",
	})
	if err != nil {
		return Result{}, err
	} else if reply.Text("reverted") == "false" {
		return Result{}, mcpclient.Errorf(mcpclient.Service, "The service did not revert %s. %s", what, mcpclient.Line(reply.Text("message", "reason"), 200))
	}
	return Result{Message: "Reverted " + what + c.in(ctx, h.project)}, nil
}

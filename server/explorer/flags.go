package explorer

import (
	"maps"
	"path/filepath"

	"go.uber.org/zap"

	"agentstack-sidecar/mcpclient/privatefile"
	"agentstack-sidecar/mcpclient/rawjson"
	"agentstack-sidecar/server/session"
)

type storedFlags struct {
	Format int           `json:"format"`
	Flags  session.Layer `json:"flags"`
}

func (f *folder) storeFlags(flags session.Layer) error {
	return privatefile.Write(f.state(flagsName), rawjson.Marshal(storedFlags{format, flags}))
}

// flags returns those that were given for the folder's editor.
func (f *folder) flags() session.Layer {
	var stored storedFlags
	if !f.fetch(flagsName, &stored) || stored.Format != format || stored.Flags == nil {
		return session.Layer{}
	}
	maps.DeleteFunc(stored.Flags, func(_, value string) bool { return value == "" })
	return stored.Flags
}

// useFlags applies a folder's flags when its tree is opened, or any file of it before a tree has
// been drawn, as after a restart. It does not wait for the lock, which the old server may still hold.
func (x *Explorer) useFlags(dir, name string) {
	own := folder{path: x.ownPath(dir)}
	if own.path == "" || x.flagsUsed[own.path] || name != treeName && (x.swept || len(x.folders) > 0) {
		return
	}
	x.flagsUsed[own.path] = true
	if flags := own.flags(); len(flags) > 0 {
		x.session.AddFlags(flags)
	}
}

// rememberDemo notes in a tree's flags that the user has entered or left the demo.
func (x *Explorer) rememberDemo(tree *view, inDemo bool) {
	changed := tree.inDemo != nil && *tree.inDemo != inDemo
	if tree.inDemo = &inDemo; !changed {
		return
	}
	f := folder{path: filepath.Dir(tree.URI.FsPath())}
	flags := f.flags()
	if delete(flags, "demo"); inDemo {
		flags["demo"] = "true"
	}
	if err := f.storeFlags(flags); err != nil {
		x.session.Log.Warn("cannot store the explorer's flags", zap.Error(err))
	}
}

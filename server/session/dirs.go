package session

import (
	"os"
	"path/filepath"
	"runtime"
)

const programName = "agentstack-sidecar"

// Dirs are the folders for what is kept between runs. They may not exist yet.
type Dirs struct {
	// Config holds the settings, the selections and credentials that no keyring takes.
	Config string
	// Cache holds only what can be fetched again.
	Cache string
	// State holds work that exists nowhere else: history, drafts, explorer copies and row progress.
	State string
}

// Dirs returns the user's folders, or those under AGENTSTACK_SIDECAR_HOME. A
// folder is "" on a machine where the user has no home.
func (s *Session) Dirs() Dirs {
	if home := s.Getenv("AGENTSTACK_SIDECAR_HOME"); home != "" {
		return Dirs{filepath.Join(home, "config"), filepath.Join(home, "cache"), filepath.Join(home, "state")}
	}
	return Dirs{under(os.UserConfigDir, programName), under(os.UserCacheDir, programName), stateDir()}
}

func stateDir() string {
	switch xdg := os.Getenv("XDG_STATE_HOME"); {
	case runtime.GOOS == "windows":
		// Beside the cache in %LocalAppData%, since %AppData% is copied to other machines.
		return under(os.UserCacheDir, programName+"-state")
	case runtime.GOOS == "darwin":
		return under(os.UserConfigDir, programName, "state")
	case filepath.IsAbs(xdg):
		return filepath.Join(xdg, programName)
	}
	return under(os.UserHomeDir, ".local", "state", programName)
}

func under(base func() (string, error), names ...string) string {
	dir, err := base()
	if err != nil {
		return ""
	}
	return filepath.Join(dir, filepath.Join(names...))
}

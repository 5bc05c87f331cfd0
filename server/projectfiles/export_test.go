package projectfiles

// The emulator has finished every request by the time a test applies again.
func init() { settlingPause = 0 }

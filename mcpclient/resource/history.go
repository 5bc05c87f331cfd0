package resource

// History is the changes that were made from this machine. The service knows nothing of it.
var History = register(Kind{
	Name: "history", Label: "History", Icon: "history", Order: 120, Noun: "entry", RowIcon: "git-commit", ChangesCommand: "showHistoryEntry",
})

package main

import (
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/spf13/cobra"

	"agentstack-sidecar/mcpclient/emulator"
)

func (a *app) emulatorCommand() *cobra.Command {
	var listen, form string
	var options emulator.Options
	command := &cobra.Command{
		Use: "emulator", Short: "Serve the emulator on loopback, and print its URL and key", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if err := json.Unmarshal([]byte(form), &options, json.MatchCaseInsensitiveNames(true), json.RejectUnknownMembers(true)); err != nil {
				return fmt.Errorf("--options: %w", err)
			}
			url, stop, err := emulator.New(options).Listen(listen)
			if err != nil {
				return err
			}
			defer stop()
			// The keys are the same in every copy of the program, and open nothing else.
			layout := "URL  %s\nKey  %s\nKey without the scheduler's permissions: %s\n"
			if a.json {
				layout = `{"url":%q,"key":%q,"noSchedulerKey":%q}` + "\n"
			}
			if _, err := fmt.Printf(layout, url, emulator.Key, emulator.NoSchedulerKey); err != nil {
				return err
			}
			<-command.Context().Done()
			return nil
		},
	}
	flags := command.Flags()
	flags.StringVar(&listen, "listen", "127.0.0.1:0", "the loopback address to serve on")
	flags.BoolVar(&options.Classic, "classic", false, "behave as the older service")
	flags.DurationVar(&options.RequestLatency, "latency", 0, "delay each request, such as 80ms")
	flags.DurationVar(&options.StepLatency, "step-latency", 0, "delay each step, such as 5ms")
	flags.StringVar(&form, "options", "{}", `more of the Go type emulator.Options, as JSON: '{"users": 10000, "pageCap": 20}'`)
	return command
}

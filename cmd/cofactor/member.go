package main

import (
	"log/slog"
	"sync/atomic"

	"github.com/spf13/cobra"

	"github.com/cofactor/cofactor/proto/link"
)

const defaultCoordinator, defaultGossip = "127.0.0.1:7070", "127.0.0.1:7946"

// serving is set in a coordinator or a worker, which takes its own time to stop.
var serving atomic.Bool

// memberFlags are the flags that a coordinator and a worker share.
type memberFlags struct {
	options link.Options
	secret  string
	level   slog.Level
	format  string
}

func addMemberFlags(command *cobra.Command, listen, gossip string) *memberFlags {
	m, flags := &memberFlags{format: "text"}, command.Flags()
	flags.SortFlags, command.Args = false, cobra.NoArgs
	flags.StringVar(&m.options.Listen, "listen", listen, "the `ADDRESS` for calls and data, over TCP")
	flags.StringVar(&m.options.Gossip, "gossip", gossip, "the `ADDRESS` for membership, over TCP and UDP")
	flags.StringVar(&m.options.Advertise, "advertise", "", "the `HOST` that others reach it at, if it listens on every interface (default: its private address)")
	flags.StringVar(&m.options.HTTP, "http", "", "serve /healthz, /readyz and /metrics at this `ADDRESS`")
	addSecret(flags, &m.secret)
	flags.TextVar(&m.level, "log-level", slog.LevelInfo, "the least `LEVEL` to log: debug, info, warn or error")
	flags.Var(choice(&m.format, "text", "json"), "log-format", "how to write the log")
	return m
}

// resolve loads the secret and starts the log.
func (m *memberFlags) resolve(command *cobra.Command) (_ link.Options, err error) {
	serving.Store(true)
	settings := &slog.HandlerOptions{Level: m.level}
	if m.options.Log = slog.New(slog.NewTextHandler(command.ErrOrStderr(), settings)); m.format == "json" {
		m.options.Log = slog.New(slog.NewJSONHandler(command.ErrOrStderr(), settings))
	}
	m.options.Secret, err = link.LoadSecret(m.secret)
	return m.options, err
}

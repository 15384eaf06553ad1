package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/cofactor/cofactor/coordinator"
	"github.com/cofactor/cofactor/proto"
)

func selectCommand() *cobra.Command { return &cobra.Command{Use: "select", Hidden: true} }

func choose(context.Context, coordinator.Job) (*proto.Outcome, error) {
	return nil, usagef("select is not built yet")
}

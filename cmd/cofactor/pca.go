package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/cofactor/cofactor/coordinator"
	"github.com/cofactor/cofactor/proto"
)

func pcaCommand() *cobra.Command { return &cobra.Command{Use: "pca", Hidden: true} }

func pca(context.Context, coordinator.Job) (*proto.Outcome, error) {
	return nil, usagef("pca is not built yet")
}

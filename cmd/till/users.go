package main

import (
	"context"

	"github.com/till/till/bulk"
)

type usersCommand struct {
	Import importUsersCommand `cmd:"" help:"Bring an existing shop's customers over from a CSV file. Safe to run again."`
}

type importUsersCommand struct {
	Source fileToImport `embed:""`
}

func (c importUsersCommand) Run(ctx context.Context) error {
	return c.Source.run(ctx, bulk.Service.ImportUsers, false)
}

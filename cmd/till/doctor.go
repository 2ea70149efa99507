package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/till/till/app"
)

type doctorCommand struct{}

func (doctorCommand) Run(ctx context.Context) (err error) {
	indent := strings.NewReplacer("\n", "\n      ").Replace
	app.Diagnose(ctx, os.Getenv, func(finding app.Finding) {
		fmt.Printf("%-5s %s: %s\n", finding.Grade, finding.Subject, indent(finding.Detail))
		if finding.Remedy != "" {
			fmt.Printf("      To mend it: %s\n", finding.Remedy)
		}
		if finding.Grade == app.Failed {
			err = errors.New("this deployment is not ready")
		}
	})
	return err
}

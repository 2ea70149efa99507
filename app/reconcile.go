package app

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/till/till/internal/notify"
	"github.com/till/till/reconcile"
)

type participantFile struct {
	Name scalar `yaml:"name"`
	URL  scalar `yaml:"url"`
}

func (c *checker) participants(files []participantFile) (participants []reconcile.Participant) {
	c.require(len(files) <= reconcile.MaxParticipants, "participants", scalar{}, "there can be at most %d", reconcile.MaxParticipants)
	for _, file := range files {
		c.near = cmp.Or(file.Name.line, file.URL.line)
		name, err := reconcile.ParseName(file.Name.text)
		c.require(err == nil, "name", file.Name, "%v", err)
		c.require(!slices.ContainsFunc(participants, func(p reconcile.Participant) bool { return p.Name == name }), "name", file.Name, "it stands twice")
		participants = append(participants, reconcile.Participant{Name: name, URL: c.webAddress("url", file.URL)})
	}
	c.near = 0
	return participants
}

func (c *checker) proofDeadline(given scalar) time.Duration {
	if !given.given() {
		return reconcile.DefaultDeadline
	}
	deadline, err := time.ParseDuration(strings.ToLower(strings.ReplaceAll(given.text, " ", "")))
	c.require(err == nil && deadline >= time.Hour, "proof_deadline", given, "%q is not a time of an hour or more, written like 48h", given.text)
	return deadline
}

// endpoints lists everyone who gets webhooks.
func (c Config) endpoints() []notify.Endpoint {
	endpoints := slices.Clone(c.Webhooks)
	for _, p := range c.Participants {
		endpoints = append(endpoints, notify.Endpoint{URL: p.URL, Participant: p.Name})
	}
	return endpoints
}

// reconcileDue comes last in a sweep, and has what is left of its time. A daily run that fails says
// so in its report, and is no failure of the sweep.
func (a *App) reconcileDue(ctx context.Context) {
	if err := errors.Join(a.Reconcile.Tick(ctx), a.Reconcile.RaiseOverdue(ctx)); err != nil && ctx.Err() == nil {
		a.Log.WarnContext(ctx, "reconciliation left work undone", "error", err)
	}
}

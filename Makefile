LINT_VERSION := v2.15.0
LINT := $(shell go env GOPATH)/bin/golangci-lint
# The tests start Google's emulator tuned for a quick start. A benchmark wants it at full speed.
BENCH := _JAVA_OPTIONS="-XX:TieredStopAtLevel=4 -Xms6g -Xmn4g -XX:MaxTenuringThreshold=0 -XX:SurvivorRatio=64 -XX:+IgnoreUnrecognizedVMOptions -XX:+UseTransparentHugePages" TILL_FIRESTORE=google go run ./bench
# A p99 would show little but the pauses of the emulator's usual collector.
PAUSELESS_BENCH := _JAVA_OPTIONS="-XX:TieredStopAtLevel=4 -Xms3g -XX:-UseSerialGC -XX:+UseZGC" TILL_FIRESTORE=google go run ./bench

.PHONY: help dev test lint check bench bench-quick

help: ## List these tasks
	@grep -E '^[a-z-]+:.*##' Makefile | sed -E 's/:.*## /\t/' | expand -t 14

dev: ## Run Till with emulators and sample data
	go run ./cmd/till dev

test: ## Run the tests
	go test ./...

lint: ## Lint all Go code, tests too
	@$(LINT) version 2>/dev/null | grep -qF ' $(LINT_VERSION:v%=%) ' || go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)
	$(LINT) run --allow-serial-runners ./...

check: ## Run everything that CI runs
	bash .ci/run

bench: ## Run every benchmark (about half an hour)
	TILL_FIRESTORE=embedded go run ./bench routes
	$(PAUSELESS_BENCH) fairness
	TILL_FIRESTORE=embedded go run ./bench soak
	TILL_FIRESTORE=embedded go test -run '^$$' -bench . -benchtime 1x -timeout 30m -p 1 ./...
	$(BENCH) captures --below-http
	$(BENCH) captures

bench-quick: ## Compare captures with the textbook design, in under three minutes
	@$(BENCH) captures --quick

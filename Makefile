# The tests run the binary that `make build` makes, and need only Go and git.
# Those that need jj, tmux or a shell skip by name where it is absent.
export APNEA_TEST_BINARY := $(CURDIR)/bin/apnea
TESTFLAGS ?=

.PHONY: build demo test lint crash bench bench-agents test-agents test-forges test-slurm dist

build:
	CGO_ENABLED=0 go build -trimpath -ldflags='-s -w' -o bin/apnea ./cmd/apnea

demo: build
	bin/apnea demo

test: build
	go test -count=1 -timeout 14m $(TESTFLAGS) ./...

lint:
	golangci-lint run ./...
	go vet -tags agents,forges,slurm ./...

crash: build
	APNEA_CRASH=full go test -count=1 -v -timeout 0 ./internal/crash
	APNEA_CRASH=full go test -count=1 -v -run Kills ./internal/ladder

bench: build
	go test -run '^$$' -bench . -benchtime 1x -timeout 0 ./internal/bench
	go test -run '^$$' -bench LargeStore -benchtime 30x ./internal/ladder
	go test -run '^$$' -bench Start -benchtime 100x ./internal/sandbox

bench-agents:
	scripts/bench-agents

test-agents: build
	scripts/test-agents

test-forges:
	scripts/test-forges

test-slurm: build
	scripts/test-slurm

dist:
	scripts/dist

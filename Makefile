GOLANGCI_LINT ?= go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
# The linter's cache holds absolute paths, so findings from another checkout would miss the exclusions by path.
export GOLANGCI_LINT_CACHE = $(CURDIR)/bin/lint-cache
export CGO_ENABLED = 0
MODULES = $(dir $(shell git ls-files '*go.mod'))

.PHONY: build test test-clients test-race lint cluster bench torture fuzz docs dist

build:
	go build -o bin/park ./cmd/park

# Tests run the binary, which Go's cache of test results knows nothing of.
test:
	go test -count=1 -parallel 4 ./...

test-clients:
	npm ci --prefix integration/stock/node --no-audit --no-fund
	go test -C integration/stock -count=1 ./...

test-race:
	CGO_ENABLED=1 go test -count=1 -race ./clientlib ./integration/torture

lint:
	set -e; for module in $(MODULES); do (cd $$module; $(GOLANGCI_LINT) run ./...; go vet ./...); done

# Three members on loopback, until Ctrl-C.
cluster: build
	trap 'kill $$members 2>/dev/null; wait' INT TERM; \
	for n in 1 2 3; do \
		bin/park serve --name n$$n --data .cluster/n$$n --listen 127.0.0.1:$$((7378 + n)) \
			--cluster n1=127.0.0.1:7379,n2=127.0.0.1:7380,n3=127.0.0.1:7381 & members="$$members $$!"; \
	done; wait

# Park beside etcd and ZooKeeper, as in: make bench RACE='-only write,read -clients 256'
bench: build
	go build -C integration/race -o $(CURDIR)/bin/race .
	bin/race -park bin/park $(RACE)

torture:
	go test ./integration/torture -count=1 -v -timeout 0 -run TestLongRun -duration $(or $(DURATION),5m) -seed $(or $(SEED),0)

fuzz:
	git grep -o 'func Fuzz[A-Za-z]*' -- '*_test.go' | while IFS=': ' read -r file _ target; do \
		go test ./$$(dirname $$file) -run '^$$' -fuzz "^$$target$$" -fuzztime $(or $(FUZZTIME),30s) || exit; \
	done

docs:
	go test ./commands -run TestTheReferenceIsCurrent -update

dist:
	.ci/dist

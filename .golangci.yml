version: "2"

run:
  allow-parallel-runners: true

linters:
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errchkjson
    - errorlint
    - exhaustive
    - forbidigo
    - gochecknoglobals
    - gochecknoinits
    - gocritic
    - gosec
    - intrange
    - misspell
    - nilnil
    - nolintlint
    - revive
    - testifylint
    - unconvert
    - usestdlibvars
  settings:
    exhaustive:
      default-signifies-exhaustive: true
    gosec:
      excludes:
        - G115 # integer conversions: sizes and indexes are bounded where they enter
    nolintlint:
      allow-unused: true
      require-explanation: true
      require-specific: true
    forbidigo:
      forbid:
        - pattern: ^time\.(Now|Since|Until|Sleep|After|AfterFunc|Tick|NewTimer|NewTicker)$
          msg: time enters the state machine in log entries
    # A package imports only the layers before it:
    #   resp, keyspace, data types, locks, script, commands, fsm, pubsub, cluster, server, console.
    depguard:
      rules:
        before-keyspace:
          files: ["${base-path}/resp/*.go", "!$test"]
          deny:
            - pkg: github.com/park/park/internal/keyspace
        before-data-types:
          files: ["${base-path}/resp/*.go", "**/internal/keyspace/**", "!$test"]
          deny:
            - pkg: github.com/park/park/internal/acl
            - pkg: github.com/park/park/internal/sessions
            - pkg: github.com/park/park/internal/values
            - pkg: github.com/park/park/internal/nodes
            - pkg: github.com/park/park/internal/waits
        before-locks:
          files: ["${base-path}/resp/*.go", "**/internal/keyspace/**", "**/internal/acl/**", "**/internal/sessions/**", "**/internal/values/**", "**/internal/nodes/**", "**/internal/waits/**", "!$test"]
          deny:
            - pkg: github.com/park/park/locks
        before-script:
          files: ["${base-path}/resp/*.go", "**/internal/keyspace/**", "**/internal/acl/**", "**/internal/sessions/**", "**/internal/values/**", "**/internal/nodes/**", "**/internal/waits/**", "${base-path}/locks/*.go", "!$test"]
          deny:
            - pkg: github.com/park/park/internal/script
        before-commands:
          files: ["${base-path}/resp/*.go", "**/internal/keyspace/**", "**/internal/acl/**", "**/internal/sessions/**", "**/internal/values/**", "**/internal/nodes/**", "**/internal/waits/**", "${base-path}/locks/*.go", "**/internal/script/**", "!$test"]
          deny:
            - pkg: github.com/park/park/commands
        before-fsm:
          files: ["${base-path}/resp/*.go", "**/internal/keyspace/**", "**/internal/acl/**", "**/internal/sessions/**", "**/internal/values/**", "**/internal/nodes/**", "**/internal/waits/**", "${base-path}/locks/*.go", "**/internal/script/**", "${base-path}/commands/*.go", "!$test"]
          deny:
            - pkg: github.com/park/park/fsm
        before-pubsub:
          files: ["${base-path}/resp/*.go", "**/internal/keyspace/**", "**/internal/acl/**", "**/internal/sessions/**", "**/internal/values/**", "**/internal/nodes/**", "**/internal/waits/**", "${base-path}/locks/*.go", "**/internal/script/**", "${base-path}/commands/*.go", "${base-path}/fsm/*.go", "!$test"]
          deny:
            - pkg: github.com/park/park/pubsub
        before-cluster:
          files: ["${base-path}/resp/*.go", "**/internal/keyspace/**", "**/internal/acl/**", "**/internal/sessions/**", "**/internal/values/**", "**/internal/nodes/**", "**/internal/waits/**", "${base-path}/locks/*.go", "**/internal/script/**", "${base-path}/commands/*.go", "${base-path}/fsm/*.go", "${base-path}/pubsub/*.go", "!$test"]
          deny:
            - pkg: github.com/park/park/internal/cluster
        before-server:
          files: ["${base-path}/resp/*.go", "**/internal/keyspace/**", "**/internal/acl/**", "**/internal/sessions/**", "**/internal/values/**", "**/internal/nodes/**", "**/internal/waits/**", "${base-path}/locks/*.go", "**/internal/script/**", "${base-path}/commands/*.go", "${base-path}/fsm/*.go", "${base-path}/pubsub/*.go", "**/internal/cluster/**", "!$test"]
          deny:
            - pkg: github.com/park/park/internal/server
        before-console:
          files: ["${base-path}/resp/*.go", "**/internal/keyspace/**", "**/internal/acl/**", "**/internal/sessions/**", "**/internal/values/**", "**/internal/nodes/**", "**/internal/waits/**", "${base-path}/locks/*.go", "**/internal/script/**", "${base-path}/commands/*.go", "${base-path}/fsm/*.go", "${base-path}/pubsub/*.go", "**/internal/cluster/**", "**/internal/server/**", "!$test"]
          deny:
            - pkg: github.com/park/park/internal/console
        clientlib:
          files: ["${base-path}/clientlib/*.go", "!$test"]
          list-mode: strict
          allow: [$gostd, github.com/redis/go-redis/v9]
        only-keyspace-uses-buntdb:
          files: [$all, "!**/internal/keyspace/**"]
          deny:
            - pkg: github.com/tidwall/buntdb
        only-cluster-uses-raft:
          files: [$all, "!**/internal/cluster/**"]
          deny:
            - pkg: github.com/hashicorp/raft
        deterministic-core:
          files: ["**/internal/keyspace/**", "**/internal/acl/**", "**/internal/sessions/**", "**/internal/values/**", "**/internal/nodes/**", "**/internal/waits/**", "${base-path}/locks/*.go", "${base-path}/commands/*.go", "${base-path}/fsm/*.go", "!$test"]
          deny:
            - pkg: crypto/rand
            - pkg: math/rand
            - pkg: net
            - pkg: os
  exclusions:
    presets: [std-error-handling]
    rules:
      - linters: [forbidigo]
        path-except: ^(internal/(keyspace|acl|sessions|values|nodes|waits)|locks|commands|fsm)/
      - linters: [forbidigo, gochecknoglobals, gosec]
        path: _test\.go$
      - linters: [gosec]
        path: ^integration/
      - linters: [gochecknoglobals]
        path: ^integration/race/

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/park/park]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

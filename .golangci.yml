version: "2"
run:
  build-tags: [runners, agents, slurm]
formatters:
  enable: [gofumpt]
  settings:
    gofumpt: { module-path: apnea }
linters:
  enable: [depguard, errorlint, exhaustive, gocognit, testifylint, unconvert, unparam]
  exclusions:
    presets: [std-error-handling]
  settings:
    exhaustive:
      default-signifies-exhaustive: true
    gocognit:
      min-complexity: 22
    staticcheck:
      checks: [all, -ST1000]
    depguard:
      rules:
        processes:
          files: ["!**/internal/proc/*.go", "!$test"]
          deny:
            - { pkg: os/exec, desc: only proc starts processes }
        users-repositories:
          files: ["**/internal/vcs/*.go", "!**/internal/vcs/name.go", "!$test"]
          deny:
            - { pkg: github.com/go-git, desc: the git binary reads and writes users' repositories }
        pure:
          files: ["**/internal/{state,artifact,evidence,narrate,script,jsonc,source,ladder/rules,ladder/report}/*.go", "!$test"]
          deny:
            - { pkg: os, desc: this package is pure }
            - { pkg: apnea/internal/disk, desc: this package is pure }
            - { pkg: apnea/internal/proc, desc: this package is pure }
        # One rule for each row of the map in docs/architecture.md.
        base:
          files: ["**/internal/{state,disk,proc,reply,fault,text,jsonc,secret}/*.go", "!$test"]
          deny:
            - { pkg: apnea/internal/harness, desc: &down imports run downwards }
            - { pkg: apnea/internal/script, desc: *down }
            - { pkg: apnea/internal/evidence, desc: *down }
            - { pkg: apnea/internal/narrate, desc: *down }
        below-harness:
          files: ["**/internal/sandbox/*.go", "!$test"]
          deny:
            - { pkg: apnea/internal/harness, desc: *down }
            - { pkg: apnea/internal/vcs, desc: *down }
            - { pkg: apnea/internal/state, desc: the sandbox knows nothing of runs }
        below-state:
          files: ["**/internal/{jsonc,text}/*.go", "!$test"]
          deny:
            - { pkg: apnea/internal/state, desc: *down }
        below-services:
          files: ["**/internal/{state,disk,proc,reply,fault,text,acp,harness,script,evidence,narrate,jsonc}/*.go", "!$test"]
          deny:
            - { pkg: apnea/internal/store, desc: *down }
            - { pkg: apnea/internal/vcs, desc: *down }
            - { pkg: apnea/internal/panes, desc: *down }
            - { pkg: apnea/internal/verify, desc: *down }
            - { pkg: apnea/internal/config, desc: *down }
            - { pkg: apnea/internal/artifact, desc: *down }
            - { pkg: apnea/internal/scratch, desc: *down }
        below-project:
          files: ["**/internal/{state,disk,proc,reply,fault,text,harness,sandbox,acp,script,evidence,narrate,secret,backup,jsonc,store,vcs,panes,verify,config,artifact,scratch,workcopy}/*.go", "!$test"]
          deny:
            - { pkg: apnea/internal/project, desc: *down }
            - { pkg: apnea/internal/engine, desc: *down }
        below-engine:
          files: ["**/internal/{project,query,view}/*.go", "!$test"]
          deny:
            - { pkg: apnea/internal/engine, desc: only the engine changes a run }
        below-driver:
          files: ["**/internal/{project,engine}/*.go", "!$test"]
          deny:
            - { pkg: apnea/internal/driver, desc: *down }
            - { pkg: apnea/internal/query, desc: *down }
        below-features:
          files: ["**/internal/{project,engine,driver,query}/*.go", "!$test"]
          deny:
            - { pkg: apnea/internal/view, desc: *down }
            - { pkg: apnea/internal/ladder, desc: *down }
            - { pkg: apnea/internal/forge, desc: *down }
            - { pkg: apnea/internal/queue, desc: *down }
            - { pkg: apnea/internal/setup, desc: *down }
            - { pkg: apnea/internal/reply, desc: the front ends put results into words }
        below-ops:
          files: ["**/internal/**/*.go", "!**/internal/{mcpserver,cli,demo}/*.go", "!$test"]
          deny:
            - { pkg: apnea/internal/ops, desc: *down }
            - { pkg: apnea/internal/demo, desc: *down }
        below-cli:
          files: ["**/internal/**/*.go", "!**/internal/cli/*.go", "!$test"]
          deny:
            - { pkg: apnea/internal/mcpserver, desc: *down }
            - { pkg: apnea/internal/cli, desc: *down }
        start-up:
          files: ["!$test", "!**/internal/testenv/*.go"]
          deny:
            - { pkg: github.com/santhosh-tekuri/jsonschema, desc: it adds 6 ms to every start }

version: "2"
run:
  build-tags: [agents, slurm]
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
          files: ["**/internal/state/*.go", "**/internal/artifact/*.go", "!$test"]
          deny:
            - { pkg: os, desc: this package is pure }
            - { pkg: apnea/internal/disk, desc: this package is pure }
            - { pkg: apnea/internal/proc, desc: this package is pure }
        base:
          files: ["**/internal/{state,proc,disk,fault,reply,text}/*.go", "!$test"]
          deny:
            - { pkg: apnea/internal/store, desc: imports run one way }
            - { pkg: apnea/internal/vcs, desc: imports run one way }
            - { pkg: apnea/internal/panes, desc: imports run one way }
            - { pkg: apnea/internal/harness, desc: imports run one way }
            - { pkg: apnea/internal/verify, desc: imports run one way }
            - { pkg: apnea/internal/config, desc: imports run one way }
            - { pkg: apnea/internal/artifact, desc: imports run one way }
        below-engine:
          files: ["**/internal/{state,proc,disk,fault,reply,text,store,vcs,panes,harness,verify,config,artifact}/*.go", "!$test"]
          deny:
            - { pkg: apnea/internal/engine, desc: imports run one way }
        below-features:
          files: ["**/internal/{state,proc,disk,fault,reply,text,store,vcs,panes,harness,verify,config,artifact,engine}/*.go", "!$test"]
          deny:
            - { pkg: apnea/internal/view, desc: imports run one way }
            - { pkg: apnea/internal/ladder, desc: imports run one way }
            - { pkg: apnea/internal/mcpserver, desc: imports run one way }
            - { pkg: apnea/internal/cli, desc: imports run one way }
        start-up:
          files: ["!$test", "!**/internal/testenv/*.go"]
          deny:
            - { pkg: github.com/santhosh-tekuri/jsonschema, desc: it adds 6 ms to every start }

version: 2
project_name: agentstack-sidecar

snapshot:
  version_template: "{{ .Env.VERSION }}"

builds:
  - main: ./cmd/agentstack-sidecar
    env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    tags: [nethttpomithttp2]
    ldflags: ["-s -w -X main.version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
    hooks:
      post:
        - cmd: >-
            npm --silent --prefix editors/vscode run package -- "{{ .Path }}"
            dist/agentstack-sidecar_{{ .Version }}_{{ .Os }}_{{ .Arch }}.vsix
            {{ replace .Os "windows" "win32" }}-{{ replace .Arch "amd64" "x64" }} {{ .Version }}

archives:
  - format_overrides:
      - goos: windows
        formats: [zip]
    # The Neovim plugin finds the program at the top of the archive.
    files:
      - LICENSE
      - README.md
      - CHANGELOG.md
      - CONTRIBUTING.md
      - docs/*
      - editors/neovim/doc/*
      - editors/neovim/lua/**/*
      - editors/neovim/plugin/*
      - editors/helix/**/*
      - editors/emacs/*
      - editors/jetbrains/agentstack/*

checksum:
  name_template: checksums.txt
  extra_files:
    - glob: dist/*.vsix

release:
  extra_files:
    - glob: dist/*.vsix

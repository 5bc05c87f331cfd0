# The nearest tag, or until there is one the coming release and the commit.
VERSION ?= $(patsubst v%,%,$(shell git describe --tags --dirty 2>/dev/null || echo 0.1.0-dev.g$$(git rev-parse --short HEAD 2>/dev/null)))
PROGRAM := bin/agentstack-sidecar$(shell go env GOEXE)
RACE := $(if $(filter 1,$(shell go env CGO_ENABLED)),-race)

TOOLS := $(CURDIR)/.tools
export PATH := $(TOOLS)/editors/bin:$(PATH):$(TOOLS)/emacs/bin
have = $(shell command -v $(1))
skip = $(if $(CI),$(error $(1)),@echo 'SKIPPED: $(1)')

WINE := WINEPREFIX=$(TOOLS)/wine WINEDEBUG=-all WINEDLLOVERRIDES='mscoree,mshtml,winemenubuilder.exe=' LC_ALL=C.UTF-8
VSCODE := npm --silent --prefix editors/vscode
NPM_FOLDERS := editors/vscode server/testdata/oidc server/agent/testdata/typescript
NODE_MODULES := $(if $(call have,npm),$(NPM_FOLDERS:=/node_modules))
CONDA_TOOLS := $(if $(call have,micromamba),$(addprefix $(TOOLS)/,editors nvim-0.11 code-server emacs lsp4j))

.PHONY: build tools test test-go test-neovim test-vscode test-windows lint lint-go lint-lua lint-typescript generate bench bench-editors vsix release

# The client speaks only HTTP/1.1, and without HTTP/2 the program is half a megabyte smaller.
build:
	CGO_ENABLED=0 go build -trimpath -tags nethttpomithttp2 -ldflags '-s -w -X main.version=$(VERSION)' -o $(PROGRAM) ./cmd/agentstack-sidecar

# Without micromamba the tests use the editors on PATH.
tools: $(CONDA_TOOLS) $(NODE_MODULES)

packages.editors := nvim=0.12 helix=25.07 stylua=2.5 lua-language-server=3.17 golangci-lint=2.12 goreleaser=2.11
packages.nvim-0.11 := nvim=0.11
packages.code-server := code-server=4.114
packages.emacs := emacs=30
packages.lsp4j := --no-deps jdtls=1.57

$(TOOLS)/%:
	micromamba create --yes --quiet --prefix $@ --override-channels --channel conda-forge $(packages.$*) || { rm -rf $@; exit 1; }

%/node_modules: %/package-lock.json
	npm --silent --prefix $* ci --no-audit --no-fund
	@touch $@

test: test-go test-neovim test-vscode

# The tag adds the suites that need other programs. Each says so if it is skipped.
test-go: tools
	$(if $(RACE),,$(call skip,the race detector needs a C compiler))
	@{ go test $(RACE) -tags editors -v ./...; echo "exit $$?"; } | awk -f .ci/go-test.awk

test-neovim: tools build
	$(if $(call have,nvim)$(CONDA_TOOLS),env nvim --clean -l editors/neovim/tests/run.lua,$(call skip,Neovim is not installed))
	$(if $(CONDA_TOOLS),$(TOOLS)/nvim-0.11/bin/nvim --clean -l editors/neovim/tests/run.lua)

test-vscode: tools
	$(if $(NODE_MODULES),$(VSCODE) test,$(call skip,the VS Code suite needs npm))

# Runs the Windows build under wine, which with its prefix needs 1.4 GB, so `make test` leaves it out.
test-windows: $(if $(call have,wine),$(TOOLS)/wine)
	$(if $(call have,wine),$(WINE) go test -count=1 -tags wine -run Windows ./server,$(call skip,wine is not installed))

$(TOOLS)/wine:
	$(WINE) .ci/wine-prefix || { rm -rf $@; exit 1; }

lint: lint-go lint-lua lint-typescript

# A cache that clones share keeps findings by the path of another, whose nolint comments may be gone.
lint-go: tools
	env GOLANGCI_LINT_CACHE=$(TOOLS)/lint-cache golangci-lint run

lint-lua: tools
	cd editors/neovim && luacheck --quiet . && stylua --check .
	cd editors/neovim && VIMRUNTIME=$$(nvim --clean --headless -c 'lua io.write(vim.env.VIMRUNTIME)' -c q) \
		lua-language-server --check . --checklevel=Warning --logpath=$(TOOLS)/lua-log --metapath=$(TOOLS)/lua-meta

lint-typescript: tools
	$(VSCODE) run lint
	$(VSCODE) run typecheck

generate:
	go generate ./server/reference

bench: build editors/vscode/node_modules
	go run ./cmd/bench $(BENCH)

bench-editors: tools build
	env nvim --clean -l editors/neovim/tests/bench.lua
	$(VSCODE) run bench

vsix: build editors/vscode/node_modules
	$(VSCODE) run package -- $(PROGRAM) dist/agentstack-sidecar.vsix '' $(VERSION)

# Archives and a .vsix for each platform, with checksums, in dist/. It publishes nothing.
release: $(filter %/editors,$(CONDA_TOOLS)) editors/vscode/node_modules
	env VERSION=$(VERSION) goreleaser release --snapshot --clean

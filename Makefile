# Works with GNU make 3.81 and BSD tools, as macOS has them.

PREFIX ?= /usr/local
CARGO ?= cargo
CARGO_TARGET_DIR ?= target

TOOLS := $(notdir $(wildcard tools/*))
VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
DEMO_TOOLS := agent-pipe agent-task event-render fifo-verdict guard-check policy-exec rpc-pipe work-copy
FIXTURES := $(basename $(notdir $(wildcard tests/src/bin/*)))
SOURCES := Cargo.toml Cargo.lock $(shell find shared tools -name '*.rs' -o -name '*.toml' -o -name '*.js')
SCRIPTS := .ci/run tests/systems/like-docker tests/systems/with-kernel $(wildcard packaging/debian/p* tests/peers/with-* tests/*/*.sh tests/tests/peers/*/*/*.sh tests/released/*/*.sh docs/recipes/*.sh)
DEBUG := $(CARGO_TARGET_DIR)/debug
OPTIMISED := $(CARGO_TARGET_DIR)/optimised
DIST := harness-filters-$(VERSION)-$(shell uname -sm | tr 'A-Z ' 'a-z-')
DEB = harness-filters_$(VERSION)_$(shell dpkg --print-architecture 2>/dev/null).deb

.PHONY: all optimised-fixtures debug demo test test-macos-wait test-docker test-peers test-install soak fuzz bench lint check-fuzz check-macos man install uninstall dist deb clean

# Linked statically at a fixed address, a tool runs on any Linux and has nothing to relocate as it
# starts, which would cost time and a megabyte. STATIC= turns both off.
STATIC ?= $(if $(filter /%,$(shell $(CC) -print-file-name=libc.a 2>/dev/null)),-C target-feature=+crt-static -C relocation-model=static)
HOST = $(shell $(CARGO) -vV | sed -n 's/^host: //p')

# $(call optimise,WHAT TO BUILD,BINARIES). Naming the target keeps STATIC away from build scripts.
optimise = RUSTFLAGS="$(RUSTFLAGS) $(STATIC)" $(CARGO) build --release --locked --target $(HOST) $(1) && \
	install -d $(OPTIMISED) && install $(2:%=$(CARGO_TARGET_DIR)/$(HOST)/release/%) $(OPTIMISED)

all: $(OPTIMISED)/rpc-pipe

# A real target, so that `make && sudo make install` does not need cargo on root's PATH.
$(OPTIMISED)/rpc-pipe: $(SOURCES)
	$(call optimise,$(TOOLS:%=-p %),$(TOOLS))

# With the tests, whose dependencies would otherwise change features and build everything again.
debug:
	$(CARGO) build --locked --workspace --all-targets

demo:
	$(CARGO) build --locked $(DEMO_TOOLS:%=-p %) -p hf-tests \
		$(DEMO_TOOLS:%=--bin %) --bin practice-server --bin scripted-agent
	@PATH="$(abspath $(DEBUG)):$$PATH" sh docs/recipes/demo.sh

test: debug
	$(CARGO) test --locked --workspace --no-fail-fast

# The offline tests again, with the tools waiting as they do on macOS, under a `poll` with its faults.
# Those of Linux's own sandbox are left out.
test-macos-wait: debug
	$(CC) -Wall -Wextra -Werror -shared -fPIC -o $(DEBUG)/macos-poll.so tests/macos/poll.c
	LD_PRELOAD="$(abspath $(DEBUG))/macos-poll.so" MACOS_POLL_IN="$(abspath $(DEBUG))" \
		$(CARGO) test --locked --workspace --no-fail-fast -- --skip policy_exec:: --skip work_copy::

# The offline tests again, in an imitation of Docker. Those that need namespaces say that they are
# skipped, which CI would not let them. It needs root.
test-docker: debug
	env -u CI tests/systems/like-docker $(CARGO) test --offline --locked --workspace --no-fail-fast

# Installs pinned agents and servers from npm and PyPI, and runs them on loopback only.
test-peers: debug
	$(CARGO) test --locked --workspace --no-fail-fast --test peers -- --ignored

test-install: dist debug
	sh tests/install/check.sh dist/$(DIST).tar.gz $(DEBUG)
	@if [ "$$(id -u)" = 0 ] && grep -qsx ID=debian /etc/os-release; then \
		$(MAKE) deb && sh tests/install/deb.sh dist/$(DEB) $(DEBUG); \
	else echo 'skipped the Debian package: its test needs root on Debian'; [ -z "$$CI" ]; fi

optimised-fixtures: all
	$(call optimise,$(TOOLS:%=-p %) -p hf-tests --bins,$(FIXTURES))

# Needs what test-peers does, and jq 1.8 on PATH. BENCH picks groups, such as BENCH=streams.
bench: optimised-fixtures
	$(OPTIMISED)/bench $(BENCH)

# Seeded faults and pipelines by the ten thousand, on the release build.
soak: optimised-fixtures
	HF_TEST_BINARIES="$(abspath $(OPTIMISED))" $(CARGO) test --locked --workspace --test offline \
		-- --ignored --nocapture --test-threads 1 faults:: pipelines::

# Needs cargo-fuzz and a C++ compiler. FUZZ picks targets, such as FUZZ=shell.
FUZZ_SECONDS ?= 60
fuzz:
	tests/fuzz/run.sh $(FUZZ_SECONDS) $(FUZZ)

lint:
	$(CARGO) fmt --all --check
	$(CARGO) clippy --locked --workspace --all-targets -- -D warnings
	shellcheck $(SCRIPTS)
	shellcheck -s sh -e SC1091,SC2034,SC2154 tests/peers/*.peer
	ruff check --no-cache tests
	mypy --cache-dir /dev/null tests/peers tests/toolchains
	actionlint docs/recipes/*.yml
	mandoc -Tlint man/*.[157]

# The fuzz targets are a workspace of their own, which no other check builds. It takes our versions.
check-fuzz:
	cp Cargo.lock tests/fuzz
	$(CARGO) fmt --manifest-path tests/fuzz/Cargo.toml --check
	$(CARGO) clippy --manifest-path tests/fuzz/Cargo.toml --target-dir $(CARGO_TARGET_DIR) -- -D warnings

# Needs the standard library for the target, and no Apple SDK: a check links nothing, so the C of
# ring and BLAKE3 need not be compiled.
check-macos:
	CC_aarch64_apple_darwin=true AR_aarch64_apple_darwin=true \
		$(CARGO) check --locked --workspace --all-targets --target aarch64-apple-darwin

man:
	$(CARGO) run --locked -p hf-manual

BIN = $(DESTDIR)$(PREFIX)/bin
MAN = $(DESTDIR)$(PREFIX)/share/man
BASH_DIR = $(DESTDIR)$(PREFIX)/share/bash-completion/completions
ZSH_DIR = $(DESTDIR)$(PREFIX)/share/zsh/site-functions
FISH_DIR = $(DESTDIR)$(PREFIX)/share/fish/vendor_completions.d

install: all
	install -d "$(BIN)" "$(MAN)/man1" "$(MAN)/man5" "$(MAN)/man7" "$(BASH_DIR)" "$(ZSH_DIR)" "$(FISH_DIR)"
	install -m 755 $(TOOLS:%=$(OPTIMISED)/%) "$(BIN)"
	for n in 1 5 7; do install -m 644 man/*.$$n "$(MAN)/man$$n" || exit; done
	for t in $(TOOLS); do install -m 644 man/completions/$$t.bash "$(BASH_DIR)/$$t" || exit; done
	install -m 644 $(TOOLS:%=man/completions/_%) "$(ZSH_DIR)"
	install -m 644 $(TOOLS:%=man/completions/%.fish) "$(FISH_DIR)"

uninstall:
	for t in $(TOOLS); do rm -f "$(BIN)/$$t" "$(BASH_DIR)/$$t" "$(ZSH_DIR)/_$$t" "$(FISH_DIR)/$$t.fish" || exit; done
	for p in $(notdir $(wildcard man/*.[157])); do rm -f "$(MAN)/man$${p##*.}/$$p" || exit; done

dist: all
	rm -rf dist/$(DIST)
	$(MAKE) install DESTDIR= PREFIX=dist/$(DIST)
	cp -R README.md CHANGELOG.md LICENSE docs dist/$(DIST)
	cd dist && tar -czf $(DIST).tar.gz $(DIST) && rm -r $(DIST)
	cd dist && $(if $(shell command -v sha256sum),sha256sum,shasum -a 256) $(DIST).tar.gz > $(DIST).tar.gz.sha256

# It names no C library as a dependency, so it is meant for the static build.
deb: all
	rm -rf dist/deb
	$(MAKE) install DESTDIR=dist/deb PREFIX=/usr ZSH_DIR=dist/deb/usr/share/zsh/vendor-completions
	gzip -9n dist/deb/usr/share/man/*/*
	install -D -m 644 LICENSE dist/deb/usr/share/doc/harness-filters/copyright
	install -D -m 644 -t dist/deb/usr/share/harness-filters packaging/debian/apparmor-profile
	install -D -t dist/deb/DEBIAN packaging/debian/postinst packaging/debian/prerm
	{ cat packaging/debian/control && echo 'Version: $(VERSION)' && \
		echo "Architecture: $$(dpkg --print-architecture)"; } > dist/deb/DEBIAN/control
	dpkg-deb --root-owner-group -Zgzip --build dist/deb dist/$(DEB)
	rm -r dist/deb

clean:
	$(CARGO) clean
	rm -rf dist

# Installing, and what else is made from a finished binary.
PREFIX ?= /usr/local
# The binary to install, and one that runs here: they differ in a cross build.
BINARY ?= $(BUILD)/pyprof
DESCRIBER ?= $(BINARY)

bin_dir = $(DESTDIR)$(PREFIX)/bin
share_dir = $(DESTDIR)$(PREFIX)/share
# Where each output of `pyprof manual` goes, under share/.
man_path := man/man1/pyprof.1
bash_path := bash-completion/completions/pyprof
zsh_path := zsh/site-functions/_pyprof
fish_path := fish/vendor_completions.d/pyprof.fish
MANUALS := man bash zsh fish

.PHONY: install install-static uninstall docs release $(MANUALS:%=install-%)

install: $(BINARY) $(MANUALS:%=install-%)
	install -D -m 755 $(BINARY) "$(bin_dir)/pyprof"

install-static: static
	$(MAKE) install BINARY=$(BUILD)/static/pyprof

$(MANUALS:%=install-%): install-%: $(DESCRIBER)
	text=$$($< manual $*) && printf '%s\n' "$$text" | \
		install -D -m 644 /dev/stdin "$(share_dir)/$($*_path)"

uninstall:
	rm -f "$(bin_dir)/pyprof" $(foreach form,$(MANUALS),"$(share_dir)/$($(form)_path)")

docs: $(DESCRIBER)
	$< manual markdown >$(BUILD)/options.md && mv $(BUILD)/options.md docs

release:
	CC='$(CC)' BUILD=$(BUILD) scripts/release

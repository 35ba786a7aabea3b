# make                 build/pyprof
# make static          build/static/pyprof, which needs no shared library
# make install         the binary, the man page and the completions, under $(DESTDIR)$(PREFIX)
# make install-static  the same with the static binary
# make release         every release file, into build/dist
# make docs            docs/options.md, after a change to the options
# scripts/test builds and runs everything else. For another architecture, set CC and BUILD.
BUILD ?= build
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config

PACKAGES := json-c libprotobuf-c ncursesw zlib
VERSION := $(file < VERSION)
WARNINGS := -Wall -Wextra -Werror
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
COMPILE_FLAGS := -std=gnu11 -pthread -fno-math-errno -D_GNU_SOURCE -DPP_VERSION='"$(VERSION)"' \
	-Isrc -I. -isystem $(BUILD)/generated $(shell $(PKG_CONFIG) --cflags $(PACKAGES))
LIBRARIES := -pthread -lm -liberty -lresolv $(shell $(PKG_CONFIG) --libs $(PACKAGES))

PROTOS := $(patsubst proto/%.proto,$(BUILD)/generated/%.pb-c.c,$(wildcard proto/*.proto))
LIBRARY_SOURCES := $(wildcard src/*/*.c src/*/*/*.c) $(PROTOS) \
	$(BUILD)/generated/html_assets.c $(BUILD)/generated/plain_terminal.c
COMMAND_SOURCES := $(wildcard cmd/*.c cmd/*/*.c)
UNIT_SUPPORT := $(wildcard tests/unit/support/*.c)
UNIT_TESTS := $(patsubst tests/unit/%.c,$(BUILD)/unit/%,$(wildcard tests/unit/test_*.c))

objects = $(patsubst %.c,$(BUILD)/$(1)/%.o,$(2))
PROGRAM_OBJECTS := $(call objects,release,$(COMMAND_SOURCES) $(LIBRARY_SOURCES))

.PHONY: all generated unit-tests compile-flags clean
.SECONDARY:
.DELETE_ON_ERROR:

all: $(BUILD)/pyprof

generated: $(PROTOS)

unit-tests: $(UNIT_TESTS)

compile-flags:
	@echo $(subst ",\",$(COMPILE_FLAGS))

clean:
	rm -rf $(BUILD)

$(BUILD)/pyprof: $(PROGRAM_OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -Wl,--as-needed -o $@ $^ $(LIBRARIES)

$(BUILD)/release/%.o: %.c VERSION | generated
	@mkdir -p $(@D)
	$(CC) $(COMPILE_FLAGS) $(WARNINGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

$(BUILD)/sanitized/%.o: %.c VERSION | generated
	@mkdir -p $(@D)
	$(CC) $(COMPILE_FLAGS) $(SANITIZERS) -O1 -g -MMD -MP -c -o $@ $<

# stb_ds's hash functions shift bytes into the sign bit, which GNU C defines.
$(BUILD)/sanitized/src/base/containers.o: SANITIZERS += -fno-sanitize=shift-base

$(BUILD)/sanitized/libpyprof.a: $(call objects,sanitized,$(LIBRARY_SOURCES) $(UNIT_SUPPORT))
	rm -f $@ && $(AR) qcs $@ $^

$(BUILD)/sanitized/pyprof: $(call objects,sanitized,$(COMMAND_SOURCES) $(LIBRARY_SOURCES))
	$(CC) $(SANITIZERS) -o $@ $^ $(LIBRARIES)

$(BUILD)/unit/%: $(BUILD)/sanitized/tests/unit/%.o $(BUILD)/sanitized/libpyprof.a
	@mkdir -p $(@D)
	$(CC) $(SANITIZERS) -o $@ $^ $(LIBRARIES) -lcmocka

$(BUILD)/generated/%.pb-c.c: proto/%.proto
	@mkdir -p $(@D)
	protoc-c --proto_path=proto --c_out=$(@D) $<

$(BUILD)/generated/html_assets.c: scripts/embed-page $(wildcard src/view/html/assets/*)
	@mkdir -p $(@D)
	scripts/embed-page >$@

$(BUILD)/generated/plain_terminal.c: src/view/top/plain_terminal.ti
	@mkdir -p $(@D)
	text=$$(tic -I -0 -q -Q2 $<) && echo "const char plain_terminal[] = \"$$text\";" >$@

$(BUILD)/release/cmd/manual/manual.o $(BUILD)/sanitized/cmd/manual/manual.o: \
	$(wildcard cmd/manual/completion.*) LICENSE

include packaging/install.mk packaging/static/rules.mk
include tests/fuzz/fuzz.mk

-include $(shell find $(BUILD)/release $(BUILD)/sanitized -name '*.d' 2>/dev/null)

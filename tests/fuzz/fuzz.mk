# Each tests/fuzz/fuzz_NAME.c is built twice:
#   $(BUILD)/replay/NAME   by $(CC), to run the inputs that it is given
#   $(BUILD)/fuzz/NAME     by clang, with libFuzzer
FUZZ_CC ?= clang
FUZZ_FLAGS ?= $(SANITIZERS) -fsanitize=float-cast-overflow -O1 -g
FUZZ_NAMES := $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZ_SUPPORT := $(wildcard tests/fuzz/support/*.c)

# The linker's flags for each STAND_IN of a target.
STAND_IN_PATTERN := s/^STAND_IN([^,]*, \(\w*\)).*/-Wl,--wrap=\1/p
stand_ins = $(shell sed -n '$(STAND_IN_PATTERN)' tests/fuzz/fuzz_$*.c)

.PHONY: fuzzers replays
fuzzers: $(FUZZ_NAMES:%=$(BUILD)/fuzz/%)
replays: $(FUZZ_NAMES:%=$(BUILD)/replay/%)

$(BUILD)/replay/%: $(call objects,sanitized,tests/fuzz/fuzz_%.c tests/fuzz/replay.c $(FUZZ_SUPPORT)) \
		$(BUILD)/sanitized/libpyprof.a
	@mkdir -p $(@D)
	$(CC) $(SANITIZERS) -o $@ $^ $(stand_ins) $(LIBRARIES)

$(BUILD)/fuzzed/%.o: %.c VERSION | generated
	@mkdir -p $(@D)
	$(FUZZ_CC) $(COMPILE_FLAGS) $(FUZZ_FLAGS) $(FUZZ_GUIDANCE) -MMD -MP -c -o $@ $<

# The harness and the hash tables would only distract the search, and tracing each comparison in a
# line table of megabytes would stall it. stb_ds ends a struct in an array that it overruns by design.
$(BUILD)/fuzzed/src/%.o: FUZZ_GUIDANCE = -fsanitize=fuzzer-no-link
$(BUILD)/fuzzed/src/python/line_table.o: FUZZ_GUIDANCE += -fno-sanitize-coverage=trace-cmp
$(BUILD)/fuzzed/src/base/containers.o: FUZZ_GUIDANCE = -fno-sanitize=shift-base,bounds

$(BUILD)/fuzzed/libpyprof.a: $(call objects,fuzzed,$(LIBRARY_SOURCES) $(FUZZ_SUPPORT))
	rm -f $@ && $(AR) qcs $@ $^

$(BUILD)/fuzz/%: $(BUILD)/fuzzed/tests/fuzz/fuzz_%.o $(BUILD)/fuzzed/libpyprof.a
	@mkdir -p $(@D)
	$(FUZZ_CC) $(FUZZ_FLAGS) -fsanitize=fuzzer -o $@ $^ $(stand_ins) $(LIBRARIES)

-include $(shell find $(BUILD)/fuzzed -name '*.d' 2>/dev/null)

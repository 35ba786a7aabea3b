# `make static`: the ordinary objects, linked with every library into one file.
STATIC := $(BUILD)/static
STATIC_SOURCES := $(wildcard packaging/static/*.c)
STATIC_WRAPS := $(shell sed -n 's/.* WRAPS(\(.*\));/\1/p' $(STATIC_SOURCES))
STATIC_LIBRARIES := -L$(STATIC)/libraries/lib -lcurl -lmicrohttpd -lnghttp2 -lssl -lcrypto \
	-lunwind-generic -lunwind -llzma -lelf $(LIBRARIES) -ltinfo
STATIC_FLAGS := -static -Wl,--gc-sections,-z,now $(STATIC_WRAPS:%=-Wl,--wrap=%)

.PHONY: static always
static: $(STATIC)/pyprof $(STATIC)/NOTICES

# The script knows whether its cache is current, and the stamp's time tells make.
$(STATIC)/libraries.stamp: always
	@CC='$(CC)' packaging/static/build-libraries $(STATIC)/libraries

# glibc warns of every lookup function in a static link; names.c is the answer to that.
$(STATIC)/pyprof.debug: $(PROGRAM_OBJECTS) $(call objects,release,$(STATIC_SOURCES)) \
		$(STATIC)/libraries.stamp packaging/static/rules.mk
	$(CC) $(CFLAGS) $(LDFLAGS) $(STATIC_FLAGS) -Wl,-Map=$(STATIC)/link.map -o $@ \
		$(filter %.o,$^) $(STATIC_LIBRARIES) 2>$(STATIC)/link.log || ! cat $(STATIC)/link.log

$(STATIC)/pyprof: $(STATIC)/pyprof.debug
	$(shell $(CC) -print-prog-name=strip) -o $@ $<

$(STATIC)/NOTICES: $(STATIC)/pyprof.debug packaging/static/notices packaging/static/notices.txt
	packaging/static/notices $(STATIC) >$@

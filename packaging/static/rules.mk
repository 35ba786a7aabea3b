# `make static`: the ordinary objects, linked with every library into one file.
STATIC := $(BUILD)/static
STATIC_SOURCES := $(wildcard packaging/static/*.c)
STATIC_WRAPS := $(shell sed -n 's/.* WRAPS(\(.*\));/\1/p' $(STATIC_SOURCES))
STATIC_LIBRARIES := -L$(STATIC)/libraries/lib -lcurl -lmicrohttpd -lnghttp2 -lssl -lcrypto \
	-lunwind-generic -lunwind -lelf $(LIBRARIES) -ltinfo
STATIC_FLAGS := -static-pie -T packaging/static/seldom.ld $(STATIC_WRAPS:%=-Wl,--wrap=%) \
	-Wl,--gc-sections,-z,now,-z,separate-code,-z,pack-relative-relocs
STATIC_INPUTS := $(PROGRAM_OBJECTS) $(call objects,release,$(STATIC_SOURCES)) \
	$(STATIC)/libraries.stamp packaging/static/rules.mk packaging/static/seldom.ld

# glibc warns of every lookup function in a static link; names.c is the answer to that.
link_static = $(CC) $(CFLAGS) $(LDFLAGS) $(STATIC_FLAGS) $(1) $(filter %.o,$^) \
	$(STATIC_LIBRARIES) 2>$(STATIC)/link.log || ! cat $(STATIC)/link.log >&2

.PHONY: static always
static: $(STATIC)/pyprof

# The script knows whether its cache is current, and the stamp's time tells make.
$(STATIC)/libraries.stamp: always
	@CC='$(CC)' packaging/static/build-libraries $(STATIC)/libraries

# A first link tells which libraries get in, so that the second can carry their notices.
$(STATIC)/link.map: $(STATIC_INPUTS)
	$(call link_static,-Xlinker -Map=$@ -o $(STATIC)/first) && rm $(STATIC)/first

$(STATIC)/NOTICES: $(STATIC)/link.map packaging/static/notices packaging/static/notices.txt
	CC='$(CC)' packaging/static/notices $(STATIC) >$@

$(STATIC)/notices.o: $(STATIC)/NOTICES
	echo 'PP_EMBED(linked_notices, "$<"); __asm__(".globl linked_notices");' | \
		$(CC) -include src/base/embed.h -xc -c -o $@ -

$(STATIC)/pyprof.debug: $(STATIC_INPUTS) $(STATIC)/notices.o
	$(call link_static,-o $@)

$(STATIC)/pyprof: $(STATIC)/pyprof.debug
	$(shell $(CC) -print-prog-name=strip) -o $@ $<

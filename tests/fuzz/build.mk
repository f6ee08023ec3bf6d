# Builds the fuzz targets with clang. tests/fuzz/run reads this after the Makefile, for its lists.
FUZZ_CC = clang
fuzz = tests/fuzz/build
fuzz_flags = -O1 -gline-tables-only -fno-omit-frame-pointer \
	-fsanitize=address,undefined -fno-sanitize-recover=all
fuzz_coverage = -fsanitize=fuzzer-no-link
# Tracing every comparison would slow the arithmetic several times over.
$(fuzz)/engine/%.o $(fuzz)/codecs/%.o: fuzz_coverage += -fno-sanitize-coverage=trace-cmp

fuzz_sources = $(filter base/%.c codecs/%.c engine/%.c call/%.c channels/%.c,$(libviv_a_SOURCES)) \
	proto/viv/v1/viv.pb-c.c cli/corpus.c cli/output.c tests/caller_fixture.c
fuzz_kernels = $(foreach level,$(KERNEL_LIBS:lib%.a=%), \
	$(patsubst %.c,$(fuzz)/$(level)/%.o,$(filter %.c,$(kernel_sources))))
fuzz_fixtures = $(patsubst %.c,$(fuzz)/%.o,$(filter-out %_fuzz.c,$(wildcard tests/fuzz/*.c)))

define fuzz_compile
@mkdir -p $(@D)
$(FUZZ_CC) $(DEFS) $(AM_CPPFLAGS) $(1) $(fuzz_flags) -MMD -MP -c $< -o $@
endef

$(fuzz)/%.o: %.c | $(BUILT_SOURCES)
	$(call fuzz_compile,$(AM_CFLAGS) $(fuzz_coverage))

# The kernels are checked but give no feedback: they parse nothing, and take most of the time.
define fuzz_level
$(fuzz)/$(1)/%.o: %.c
	$$(call fuzz_compile,$$(lib$(1)_a_CFLAGS))
endef
$(foreach level,$(KERNEL_LIBS:lib%.a=%),$(eval $(call fuzz_level,$(level))))

# Thin, since a plain archive would take the levels' objects of one name for one.
$(fuzz)/libviv.a: $(fuzz_sources:%.c=$(fuzz)/%.o) $(fuzz_kernels) $(fuzz_fixtures)
	rm -f $@
	$(AR) crs --thin $@ $^

$(fuzz)/%_fuzz: $(fuzz)/tests/fuzz/%_fuzz.o $(fuzz)/libviv.a
	$(FUZZ_CC) $(fuzz_flags) -fsanitize=fuzzer $^ $(AM_LDFLAGS) \
		$(DEPS_LIBS) $(CMOCKA_LIBS) $(LIBS) -lm -o $@

.PRECIOUS: $(fuzz)/%.o
-include $(wildcard $(fuzz)/*/*.d $(fuzz)/*/*/*.d)

.PHONY: fuzz-speech
fuzz-speech: tests/callers/made $(fuzz)/all-digits.wav $(fuzz)/four-digits.wav
$(fuzz)/all-digits.wav: words = zero, one, two, three, four, five, six, seven, eight, nine
$(fuzz)/four-digits.wav: words = eight, four, one, seven
$(fuzz)/%.wav:
	@mkdir -p $(@D)
	flite -voice rms -t '$(words)' -o $@

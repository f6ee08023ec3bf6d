# Each folder lists its own sources in local.am.
AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir) -I$(builddir) $(DEPS_CFLAGS)
# `make WERROR=-Werror` makes warnings errors.
AM_CFLAGS = -std=c11 -pthread -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes $(WERROR)
AM_LDFLAGS = -Wl,--as-needed
ARFLAGS = cr
LDADD = libviv.a $(KERNEL_LIBS) $(DEPS_LIBS) $(CMOCKA_LIBS) -lm

bin_PROGRAMS =
noinst_PROGRAMS =
noinst_LIBRARIES = libviv.a
libviv_a_SOURCES =
nodist_libviv_a_SOURCES =
check_PROGRAMS =
TESTS = $(check_PROGRAMS)
BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST =

include base/local.am
include codecs/local.am
include engine/local.am
include call/local.am
include proto/local.am
include store/local.am
include channels/local.am
include daemon/local.am
include cli/local.am
include bench/local.am
include tests/local.am
include packaging/local.am

.PHONY: tidy-flags
tidy-flags: $(BUILT_SOURCES)
	@echo $(DEFS) $(AM_CPPFLAGS) -std=c11

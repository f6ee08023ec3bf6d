AC_INIT([vivd], [0.1.0])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([foreign subdir-objects -Wall -Wno-portability])
AM_SILENT_RULES([yes])
AC_PROG_CC
AM_PROG_AR
AC_PROG_RANLIB
AC_CANONICAL_HOST
AM_CONDITIONAL([X86], [test "$host_cpu" = x86_64])

PKG_CHECK_MODULES([DEPS], [libevent libnghttp2 libprotobuf-c sqlite3 libpq libcrypto libssl
                           opus sndfile soxr spandsp libconfuse jansson libutf8proc libsystemd])
AC_SEARCH_LIBS([csv_parse], [csv], [], [AC_MSG_ERROR([libcsv is missing])])
AC_SEARCH_LIBS([svm_train], [svm], [], [AC_MSG_ERROR([libsvm is missing: install libsvm-dev])])
AC_SEARCH_LIBS([nghttp2_option_new], [nghttp2])
AC_CHECK_FUNCS([nghttp2_option_set_stream_reset_rate_limit])
PKG_CHECK_MODULES([CMOCKA], [cmocka])
AC_SEARCH_LIBS([wslay_event_recv], [wslay], [], [AC_MSG_ERROR([wslay is missing: install libwslay-dev])])
AC_CHECK_PROG([PROTOC], [protoc], [protoc])
AS_IF([test -z "$PROTOC"], [AC_MSG_ERROR([protoc is missing: install protobuf-compiler and protobuf-c-compiler])])

AC_ARG_WITH([dictionary], [AS_HELP_STRING([--with-dictionary=FILE], [where CMUdict is])], [],
            [with_dictionary=/usr/share/pocketsphinx/model/en-us/cmudict-en-us.dict])
AC_DEFINE_UNQUOTED([DICTIONARY_PATH], ["$with_dictionary"], [The default pronouncing dictionary.])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT

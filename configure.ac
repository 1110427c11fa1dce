AC_INIT([tasktally], [0.1.0])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_SRCDIR([src/app/main.c])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_CHECK_PROGS([ANY_CC], [gcc cc clang])
AS_IF([test -z "$ANY_CC$CC"],
  [AC_MSG_ERROR([a C compiler is missing; install the Debian package build-essential])])
AC_PROG_CC
AM_PROG_AR
AC_PROG_RANLIB
AC_PROG_SED
PKG_PROG_PKG_CONFIG
AS_IF([test -z "$PKG_CONFIG"],
  [AC_MSG_ERROR([pkg-config is missing; install the Debian package pkg-config])])

missing=
AC_DEFUN([TT_NEED], [PKG_CHECK_MODULES([$1], [$2], [], [missing="$missing $3"])])
TT_NEED([CURL], [libcurl >= 7.68], [libcurl4-openssl-dev])
TT_NEED([EVENT], [libevent >= 2.1.8], [libevent-dev])
TT_NEED([JANSSON], [jansson >= 2.11], [libjansson-dev])
TT_NEED([SQLITE], [sqlite3 >= 3.24], [libsqlite3-dev])
TT_NEED([YAML], [yaml-0.1], [libyaml-dev])
TT_NEED([ZLIB], [zlib], [zlib1g-dev])
AC_CHECK_HEADER([utlist.h], [], [missing="$missing uthash-dev"])
AS_IF([test -n "$missing"],
  [AC_MSG_ERROR([libraries are missing; install the Debian packages:$missing])])

PKG_CHECK_MODULES([CMOCKA], [cmocka], [have_cmocka=yes],
  [AC_MSG_NOTICE([make check needs the Debian package libcmocka-dev])])
AM_CONDITIONAL([HAVE_CMOCKA], [test "$have_cmocka" = yes])

AC_DEFUN([TT_IF_SUPPORTED], [
  AC_MSG_CHECKING([whether the toolchain takes $2])
  saved_CFLAGS=$CFLAGS
  CFLAGS="$CFLAGS -Werror $2"
  AC_LINK_IFELSE([AC_LANG_PROGRAM([#include <stdio.h>])],
    [AC_MSG_RESULT([yes]); $1="$$1 $2"], [AC_MSG_RESULT([no])])
  CFLAGS=$saved_CFLAGS])

AC_ARG_ENABLE([hardening],
  [AS_HELP_STRING([--disable-hardening], [leave out the hardening flags, as sanitizers need])])
AS_IF([test "$enable_hardening" != no], [
  TT_IF_SUPPORTED([TT_CFLAGS], [-D_FORTIFY_SOURCE=2])
  TT_IF_SUPPORTED([TT_CFLAGS], [-fstack-protector-strong])
  TT_IF_SUPPORTED([TT_CFLAGS], [-fstack-clash-protection])
  TT_IF_SUPPORTED([TT_CFLAGS], [-fcf-protection])
  TT_IF_SUPPORTED([TT_CFLAGS], [-fPIE])
  TT_IF_SUPPORTED([TT_LDFLAGS], [-fPIE -pie])
  TT_IF_SUPPORTED([TT_LDFLAGS], [-Wl,-z,relro,-z,now])])

AC_ARG_ENABLE([werror], [AS_HELP_STRING([--enable-werror], [treat warnings as errors])])
AS_IF([test "$enable_werror" = yes], [TT_CFLAGS="$TT_CFLAGS -Werror"])
AC_SUBST([TT_CFLAGS])
AC_SUBST([TT_LDFLAGS])

AC_ARG_WITH([systemdsystemunitdir],
  [AS_HELP_STRING([--with-systemdsystemunitdir=DIR], [where the unit file goes])],
  [], [with_systemdsystemunitdir='${prefix}/lib/systemd/system'])
AC_SUBST([systemdsystemunitdir], [$with_systemdsystemunitdir])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT

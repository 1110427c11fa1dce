AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/include -I$(srcdir)/src \
    $(CURL_CFLAGS) $(EVENT_CFLAGS) $(JANSSON_CFLAGS) $(SQLITE_CFLAGS) $(YAML_CFLAGS) $(ZLIB_CFLAGS)
AM_CFLAGS = -std=c11 -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes $(TT_CFLAGS)
AM_LDFLAGS = $(TT_LDFLAGS)
ARFLAGS = cr

# libcore.a links with libc alone, and its unit tests keep it so.
noinst_LIBRARIES = libcore.a libtasktally.a
libcore_a_SOURCES =
libtasktally_a_SOURCES =
include src/base/sources.am
include src/core/sources.am
include src/wire/sources.am
include src/net/sources.am
include src/sink/sources.am
include src/store/sources.am
include src/source/sources.am
include src/source/nomad/sources.am
include src/source/mesos/sources.am
include src/source/kubernetes/sources.am
include src/view/sources.am
include src/app/sources.am
include src/view/page.am
PRODUCT_LIBS = libtasktally.a libcore.a \
    $(CURL_LIBS) $(EVENT_LIBS) $(JANSSON_LIBS) $(SQLITE_LIBS) $(YAML_LIBS) $(ZLIB_LIBS) -lm

bin_PROGRAMS = tasktally
tasktally_SOURCES = src/app/main.c
tasktally_LDADD = $(PRODUCT_LIBS)

# kubectl finds its plugins by their names.
install-exec-hook:
	ln -sf tasktally$(EXEEXT) "$(DESTDIR)$(bindir)/kubectl-tasktally"

# The manual page and the completion come from the option table.
man1_MANS = tasktally.1
tasktally.1: tasktally$(EXEEXT)
	$(AM_V_GEN)env -i ./tasktally$(EXEEXT) options --format man >$@.tmp && mv $@.tmp $@
noinst_DATA = tasktally.bash
tasktally.bash: tasktally$(EXEEXT)
	$(AM_V_GEN)env -i ./tasktally$(EXEEXT) options --format bash >$@.tmp && mv $@.tmp $@
completiondir = $(datadir)/bash-completion/completions
CLEANFILES = tasktally.1 tasktally.bash src/view/page_files.c

# The unit is made as it is installed, since `make install` may be given another prefix.
install-data-local: tasktally.bash
	$(MKDIR_P) "$(DESTDIR)$(completiondir)" "$(DESTDIR)$(systemdsystemunitdir)" "$(DESTDIR)$(man1dir)"
	ln -sf tasktally.1 "$(DESTDIR)$(man1dir)/kubectl-tasktally.1"
	$(INSTALL_DATA) tasktally.bash "$(DESTDIR)$(completiondir)/tasktally"
	$(SED) 's|@bindir[@]|$(bindir)|g' $(srcdir)/contrib/systemd/tasktally.service.in \
	    >"$(DESTDIR)$(systemdsystemunitdir)/tasktally.service"
	chmod 644 "$(DESTDIR)$(systemdsystemunitdir)/tasktally.service"
	cd $(srcdir)/contrib && for file in $$(find -L datadog grafana prometheus nomad kubernetes helm -type f); do \
	    install -D -m 644 "$$file" "$(DESTDIR)$(pkgdatadir)/$$file" || exit; done
uninstall-local:
	rm -f "$(DESTDIR)$(bindir)/kubectl-tasktally" "$(DESTDIR)$(man1dir)/kubectl-tasktally.1"
	rm -f "$(DESTDIR)$(completiondir)/tasktally" "$(DESTDIR)$(systemdsystemunitdir)/tasktally.service"
	rm -rf "$(DESTDIR)$(pkgdatadir)"

include tests/programs.am
include tests/sim/sim.am

EXTRA_DIST = autogen.sh CHANGELOG.md CONTRIBUTING.md README.md LICENSE \
    docs contrib scripts eslint.config.mjs $(PAGE_FILES) \
    tests/conftest.py \
    tests/unit/testing.h \
    tests/fuzz/fuzzing.h \
    tests/bench tests/contrib tests/data tests/e2e tests/gameday tests/harness tests/page \
    tests/fuzz/seeds pytest.ini
dist-hook:
	find $(distdir) -name __pycache__ -prune -exec rm -rf {} +

bench: tasktally$(EXEEXT)
	TASKTALLY=$(abs_builddir)/tasktally$(EXEEXT) $(srcdir)/scripts/bench
.PHONY: bench

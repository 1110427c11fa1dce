AM_CPPFLAGS = -D_GNU_SOURCE -I$(srcdir)/include \
    $(CURL_CFLAGS) $(EVENT_CFLAGS) $(JANSSON_CFLAGS) $(SQLITE_CFLAGS) $(ZLIB_CFLAGS)
AM_CFLAGS = -std=c11 -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes $(TT_CFLAGS)
AM_LDFLAGS = $(TT_LDFLAGS)
ARFLAGS = cr

# libcore.a links with libc alone, and its unit tests keep it so.
noinst_LIBRARIES = libcore.a libtasktally.a
libcore_a_SOURCES = \
    src/base/buf.c src/base/clock.c src/base/log.c src/base/mem.c src/base/secret.c \
    src/base/table.c src/base/text.c \
    src/core/census.c src/core/chance.c src/core/continuity.c src/core/directory.c \
    src/core/handover.c src/core/journal.c src/core/lifecycle.c src/core/metrics.c \
    src/core/notes.c src/core/outliers.c src/core/reason.c src/core/runs.c src/core/schema.c \
    src/core/series.c src/core/tracker.c src/core/transition.c src/core/usage.c
libtasktally_a_SOURCES = \
    src/wire/json.c src/wire/json_scan.c src/wire/recordio.c src/wire/saved.c \
    src/wire/signs.c src/wire/splitter.c \
    src/net/address.c src/net/http.c src/net/link.c src/net/loop.c src/net/reply.c \
    src/net/resolver.c src/net/server.c src/net/url.c \
    src/sink/clean.c src/sink/dialect.c src/sink/exposition.c src/sink/influx.c \
    src/sink/prometheus.c src/sink/sink.c src/sink/statsd.c src/sink/template.c \
    src/sink/transition_log.c \
    src/store/file.c src/store/records.c src/store/store.c \
    src/source/nomad/bundle.c src/source/nomad/forms.c src/source/nomad/saved_reader.c \
    src/source/mesos/capture.c \
    src/source/mesos/claims.c src/source/mesos/cluster.c src/source/mesos/daemon_metrics.c \
    src/source/mesos/executors.c src/source/mesos/launches.c src/source/mesos/leader.c \
    src/source/mesos/masters.c src/source/mesos/metric_keys.c src/source/mesos/names.c \
    src/source/mesos/poller.c src/source/mesos/reader.c src/source/mesos/records.c \
    src/source/mesos/statistics.c src/source/mesos/task.c src/source/mesos/watcher.c \
    src/app/catalogue.c src/app/check.c src/app/check_mesos.c src/app/check_nomad.c \
    src/app/config.c src/app/leadership.c src/app/manual.c src/app/option_table.c \
    src/app/option_values.c src/app/options.c src/app/outputs.c src/app/replay.c \
    src/app/rounds.c src/app/run.c src/app/self.c src/app/silence.c src/app/totals.c \
    src/app/wiring.c
include src/source/nomad/sources.am
PRODUCT_LIBS = libtasktally.a libcore.a \
    $(CURL_LIBS) $(EVENT_LIBS) $(JANSSON_LIBS) $(SQLITE_LIBS) $(ZLIB_LIBS) -lm

bin_PROGRAMS = tasktally
tasktally_SOURCES = src/app/main.c
tasktally_LDADD = $(PRODUCT_LIBS)

# The manual page and the completion come from the option table.
man1_MANS = tasktally.1
tasktally.1: tasktally$(EXEEXT)
	$(AM_V_GEN)env -i ./tasktally$(EXEEXT) options --format man >$@.tmp && mv $@.tmp $@
noinst_DATA = tasktally.bash
tasktally.bash: tasktally$(EXEEXT)
	$(AM_V_GEN)env -i ./tasktally$(EXEEXT) options --format bash >$@.tmp && mv $@.tmp $@
completiondir = $(datadir)/bash-completion/completions
CLEANFILES = tasktally.1 tasktally.bash

# The unit is made as it is installed, since `make install` may be given another prefix.
install-data-local: tasktally.bash
	$(MKDIR_P) "$(DESTDIR)$(completiondir)" "$(DESTDIR)$(systemdsystemunitdir)"
	$(INSTALL_DATA) tasktally.bash "$(DESTDIR)$(completiondir)/tasktally"
	$(SED) 's|@bindir[@]|$(bindir)|g' $(srcdir)/contrib/systemd/tasktally.service.in \
	    >"$(DESTDIR)$(systemdsystemunitdir)/tasktally.service"
	chmod 644 "$(DESTDIR)$(systemdsystemunitdir)/tasktally.service"
	cd $(srcdir)/contrib && for file in $$(find datadog prometheus nomad -type f); do \
	    install -D -m 644 "$$file" "$(DESTDIR)$(pkgdatadir)/$$file" || exit; done
uninstall-local:
	rm -f "$(DESTDIR)$(completiondir)/tasktally" "$(DESTDIR)$(systemdsystemunitdir)/tasktally.service"
	rm -rf "$(DESTDIR)$(pkgdatadir)"

if HAVE_CMOCKA
TESTS = \
    tests/unit/test_base tests/unit/test_outliers tests/unit/test_series \
    tests/unit/test_handover tests/unit/test_framing tests/unit/test_json \
    tests/unit/test_property
endif
check_PROGRAMS = $(TESTS) \
    tests/fuzz/replay_config tests/fuzz/replay_cursor tests/fuzz/replay_framing \
    tests/fuzz/replay_mesos tests/fuzz/replay_nomad tests/fuzz/replay_recordio
LDADD = $(PRODUCT_LIBS) $(CMOCKA_LIBS)
CORE_TEST_LIBS = libcore.a $(CMOCKA_LIBS) -lm
tests_unit_test_base_LDADD = $(CORE_TEST_LIBS)
tests_unit_test_outliers_LDADD = $(CORE_TEST_LIBS)
tests_unit_test_series_LDADD = $(CORE_TEST_LIBS)
tests_unit_test_handover_LDADD = $(CORE_TEST_LIBS)
tests_fuzz_replay_config_SOURCES = tests/fuzz/fuzz_config.c tests/fuzz/seed_runner.c
tests_fuzz_replay_cursor_SOURCES = tests/fuzz/fuzz_cursor.c tests/fuzz/seed_runner.c
tests_fuzz_replay_framing_SOURCES = tests/fuzz/fuzz_framing.c tests/fuzz/seed_runner.c
tests_fuzz_replay_mesos_SOURCES = tests/fuzz/fuzz_mesos.c tests/fuzz/seed_runner.c
tests_fuzz_replay_nomad_SOURCES = tests/fuzz/fuzz_nomad.c tests/fuzz/seed_runner.c
tests_fuzz_replay_recordio_SOURCES = tests/fuzz/fuzz_recordio.c tests/fuzz/seed_runner.c

EXTRA_DIST = autogen.sh CONTRIBUTING.md README.md LICENSE \
    include docs contrib scripts \
    tests/conftest.py \
    tests/unit/testing.h \
    tests/fuzz/fuzzing.h \
    tests/bench tests/contrib tests/data tests/e2e tests/harness tests/fuzz/seeds pytest.ini
dist-hook:
	find $(distdir) -name __pycache__ -prune -exec rm -rf {} +

bench: tasktally$(EXEEXT)
	TASKTALLY=$(abs_builddir)/tasktally$(EXEEXT) $(srcdir)/scripts/bench
.PHONY: bench

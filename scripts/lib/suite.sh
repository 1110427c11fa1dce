# shellcheck shell=bash
# The parts of the test suite, what they need, and their order. scripts/test and .ci/run share them.

. scripts/lib/kubernetes.sh

# shellcheck disable=SC2034
ALL_SEEDS=50 QUICK_SEEDS=10

install_npm_peers() {
    local home=$TASKTALLY_CACHE/npm
    ! ls -d "$home"/node_modules/{statsd,@datadog,@grafana/schema,typescript} &>/dev/null || return 0
    command -v npm >/dev/null || install_packages nodejs npm
    say "Installing statsd, Datadog's API models and Grafana's schema from npm into $home"
    mkdir -p "$home"
    npm install --silent --prefix "$home" --ignore-scripts --no-audit --no-fund \
        statsd@0.9.0 @datadog/datadog-api-client@1.64.0 @grafana/schema@13.2.3 typescript@5.9.3
}

# Debian's Alertmanager reads its default templates from a fixed place, wherever it was unpacked.
install_alertmanager_templates() {
    local home=/usr/share/prometheus/alertmanager
    [ ! -e "$home/default.tmpl" ] && [ -d "$TASKTALLY_CACHE/debian$home" ] || return 0
    say "Copying Alertmanager's default templates to $home"
    as_root install -D -m 644 -t "$home" "$TASKTALLY_CACHE/debian$home"/*.tmpl
}

install_for_quick_tests() {
    install_packages "${BUILD_PACKAGES[@]}" libcmocka-dev python3-pytest python3-pytest-xdist \
        python3-yaml tzdata faketime openssl ca-certificates
}

install_for_all_tests() {
    local version
    install_for_quick_tests
    install_packages iproute2 chromium chromium-driver python3-selenium fonts-liberation
    command -v systemd-analyze >/dev/null || install_packages systemd
    unpack_servers prometheus promtool prometheus-alertmanager influxdb collectd-core
    install_alertmanager_templates
    if scripts/sandbox true; then
        unpack_servers docker.io containerd runc busybox-static
        install_kubernetes || say "No Kubernetes (micromamba would get it), so its tests will be skipped"
    else
        say "No sandbox on this machine, so the tests with containers will be skipped"
    fi
    install_npm_peers || say "npm failed, so the tests that need statsd will be skipped"
    for version in 1.6.3 1.11.3; do
        install_nomad "$version" >/dev/null ||
            say "No Nomad $version (micromamba would get it), so its tests will be skipped"
    done
    install_helm || say "No Helm, so the chart's tests will be skipped"
    install_from_conda consul 1.7.3 >/dev/null || say "No Consul, so its tests will be skipped"
}

# This is all that the end-to-end tests run, so no later `make` writes a program that is in use.
build_for_tests() {
    build
    # A tree that was configured before cmocka was installed would run no unit test.
    grep -q '^CMOCKA_LIBS = .*cmocka' Makefile || ./configure --quiet
    make --silent tests/harness/next_launch >/dev/null
}

prepare_all_tests() {
    alongside stage install install_for_all_tests
    stage build build_for_tests
    require_success
}

# Usage: test_units FOLDER [MAKE ARGUMENTS...]
# Runs that build's unit tests, and its fuzz targets on their seeds.
test_units() {
    local target
    make --silent -C "$1" -j"$(nproc)" check-TESTS VERBOSE=1 "${@:2}" | grep -vE '^  (CC|CCLD|AR) '
    for target in tests/fuzz/fuzz_*.c; do
        target=${target%.c}
        "$1/${target/fuzz_/replay_}" tests/fuzz/seeds/*
    done
}

# Usage: simulate SEEDS
# The seeds are a count, since a time limit would let a busy machine run fewer.
simulate() {
    tests/sim/sim scenarios
    tests/sim/sim seeds 1 "$1"
    tests/sim/sim kubernetes-seeds 1 $(($1 / 3))
    tests/sim/sim incidents 1 $(($1 / 3)) 94
    tests/sim/sim quiet-days 1 $(($1 / 10)) 100
    tests/sim/sim causes 1 $(($1 * 2)) 95
    tests/sim/sim changes 1 $(($1 * 2 / 3)) 90
}

choose_python() {
    if /usr/bin/python3 -c 'import pytest' 2>/dev/null; then echo /usr/bin/python3; else echo python3; fi
}

run_pytest() {
    "$(choose_python)" -m pytest -q "$@"
}

# Where there can be no sandbox, the tests run without one, and skip themselves with the reason.
run_pytest_in_sandbox() {
    local sandbox=()
    ! scripts/sandbox true 2>/dev/null || sandbox=(scripts/sandbox)
    "${sandbox[@]}" "$(choose_python)" -m pytest -q "$@"
}

# Usage: test_without_servers SEEDS
test_without_servers() {
    stage units test_units .
    stage simulator simulate "$1"
}

# These tests have timeouts, so only as many run together as two cores can serve.
test_with_servers() {
    # They mostly wait for servers, so more workers than cores pay. `loadgroup` deals them out one
    # by one, where the default would give one worker a whole run of slow ones.
    stage end-to-end run_pytest -n 6 --dist loadgroup \
        -m 'not alone and not sandboxed and not gameday'
    alongside stage game-day run_pytest -n 4 -m gameday
    # The tests of one file share a cluster, so each file stays with one worker.
    alongside stage containers run_pytest_in_sandbox -n 2 --dist loadfile \
        -m sandboxed -k 'not kubernetes'
    # The kubelets get a sandbox of their own, apart from Docker's cgroups and networks.
    alongside stage kubernetes run_pytest_in_sandbox -m sandboxed -k kubernetes
}

test_alone() {
    await
    stage alone run_pytest -m alone
}

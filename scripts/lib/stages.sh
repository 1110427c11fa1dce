# shellcheck shell=bash
# Runs stages side by side. Each one's output is held back in build/logs, and printed in one piece
# when it ends. A failure stops no other stage, so one run shows them all; `conclude` then fails.

LOGS=$PWD/build/logs
lanes=()

begin_stages() {
    rm -rf "$LOGS"
    mkdir -p "$LOGS"
    touch "$LOGS/begun" "$LOGS/passed" "$LOGS/times"
}

# Usage: stage NAME COMMAND...
stage() {
    local name=$1 status verdict=FAILED began=$SECONDS TIMEFORMAT='%0U %0S' user system
    echo "$name" >>"$LOGS/begun"
    flock "$LOGS" echo "==> $name: begun"
    # After `if` or before `||`, the command would run on past its own first failure.
    set +e
    { time { (set -e && "${@:2}"); } </dev/null &>"$LOGS/$name.log"; } 2>"$LOGS/$name.cpu"
    status=$?
    set -e
    if [ "$status" = 0 ]; then
        verdict=passed
        echo "$name" >>"$LOGS/passed"
    fi
    read -r user system <"$LOGS/$name.cpu"
    printf '%-20s %s, from %4d s to %4d s, with %4d s of CPU\n' "$name" "$verdict" "$began" \
        "$SECONDS" $((user + system)) >>"$LOGS/times"
    flock "$LOGS" cat <(echo "==> $name: $verdict") "$LOGS/$name.log"
}

# Usage: alongside COMMAND...
# Starts the command, and goes on. `await` waits for all that were started so.
alongside() {
    ("$@") &
    lanes+=($!)
}

# Usage: alongside in_spare_time COMMAND...
# This is for work that has no timeouts. It leaves the processor to the tests that do.
in_spare_time() {
    renice -n 19 -p "$BASHPID" >/dev/null
    "$@"
}

await() {
    local lane
    for lane in "${lanes[@]}"; do
        wait "$lane" || echo "a lane that ended with status $?" >>"$LOGS/begun"
    done
    lanes=()
}

await_all_but_last() {
    local last=${lanes[-1]}
    unset 'lanes[-1]'
    await
    lanes=("$last")
}

# Ends the run if a stage has begun and not passed, for whatever reason.
require_success() {
    local failed
    await
    failed=$(grep -vxFf "$LOGS/passed" "$LOGS/begun") || return 0
    cat "$LOGS/times"
    say "FAILED: ${failed//$'\n'/, }. The output is above, and in build/logs."
    exit 1
}

conclude() {
    require_success
    cat "$LOGS/times"
    say "Every stage passed, in $SECONDS s"
}

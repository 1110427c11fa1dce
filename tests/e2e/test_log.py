"""The levels and formats of the log."""
import json
import os
import re

import pytest

from harness.daemon import run
from harness.support import free_port, wait_for


def objects(log):
    lines = [json.loads(line) for line in log.splitlines()]
    assert all(list(line) == ["time", "level", "message"] for line in lines)
    assert all(re.fullmatch(r"\d{4}-\d\d-\d\dT[\d:.]{12}Z", line["time"]) for line in lines)
    return lines


@pytest.mark.parametrize("flags, levels", [
    (["--log-level", "debug"], {"debug", "info", "warn"}), ([], {"info", "warn"}),
    (["--log-level", "warn"], {"warn"}), (["--log-level", "error"], set())])
def test_levels(flags, levels, fake, start, tmp_path):
    daemon = start("--nomad", fake.url, "--statsd", f"unix://{tmp_path}/absent",
                   "--log-format", "json", *flags)
    wait_for(lambda: re.search(r"self_send_errors_total\S* [1-9]", daemon.get("/metrics")[1]))
    daemon.stop()
    assert {line["level"] for line in objects(daemon.log)} == levels


def test_debug_lines_tell_of_requests_and_syncs_and_hold_no_secret(fake, start):
    influx = f"127.0.0.1:{free_port()}"
    daemon = start("--nomad", fake.url, "--statsd", "none", "--log-level", "debug",
                   "--influx", f"http://me:hush1@{influx}/?db=x&u=me&p=hush2",
                   env={"NOMAD_TOKEN": "hush3"})
    daemon.wait_for_log(f"debug: POST http://{influx}/write: no answer after ")
    daemon.wait_for_log("debug: a sync of all of Nomad's lists is done")
    daemon.wait_for_log(f"debug: the event stream from {fake.url} is open")
    assert re.search(rf"debug: GET {fake.url}/v1/allocations\?\S+: HTTP 200 after [\d.]+ s\n",
                     daemon.log)
    daemon.stop()
    assert "hush" not in daemon.log


def test_json_is_valid_for_any_bytes():
    name = os.fsdecode(b'a"\\\n\x1b\xff') + "\u202eé"
    [line] = objects(run("--log-format", "json", name).stderr)
    assert line["message"] == r'unknown command "a"\\x0a\x1b\xff\u202eé"'


@pytest.mark.parametrize("flags, env, config, named", [
    (["--first", "--second", "--log-format", "json"], {}, {}, "--first"),
    (["--first"], {"TASKTALLY_LOG_FORMAT": "json"}, {"second": 1}, "--first"),
    (["--first"], {}, {"log-format": "json"}, "--first"),
    ([], {"TASKTALLY_MAX_CATCH_UP": "x", "TASKTALLY_LOG_FORMAT": "json"}, {}, "CATCH_UP"),
    ([], {}, {"first": 1, "second": 2, "log-format": "json"}, '"first"'),
    (["--log-format", "json", "--log-level", "loud"], {}, {}, "debug, info, warn, error")])
def test_the_first_error_in_the_options_is_json_wherever_that_is_asked_for(
        flags, env, config, named, tmp_path):
    (tmp_path / "config").write_text(json.dumps(config))
    done = run("metrics", "--config", tmp_path / "config", *flags, env=env)
    [line] = objects(done.stderr)
    assert (done.returncode, line["level"]) == (2, "error") and named in line["message"]

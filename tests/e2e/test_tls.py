"""A folder of authorities, in NOMAD_CAPATH or --ca-path, against real Nomad."""
import os
import shutil
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from harness.daemon import run
from harness.nomad import Nomad, make_certificates
from harness.support import BINARY, clean_environment, program


@pytest.fixture(scope="module")
def nomad():
    with closing(Nomad("1.11.3", tls=True)) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def stranger(tmp_path_factory):
    """An authority that has signed nothing of Nomad's."""
    return make_certificates(tmp_path_factory.mktemp("stranger"))[0]


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "authorities").mkdir()
    return tmp_path / "authorities"


@pytest.fixture
def env(nomad, folder):
    return {"NOMAD_ADDR": nomad.url, "NOMAD_CAPATH": str(folder),
            "NOMAD_CLIENT_CERT": nomad.tls[1], "NOMAD_CLIENT_KEY": nomad.tls[2]}


def check(env, *args):
    return run("check", "--statsd", "none", *args, env=env)


def assert_trusted(env, *args):
    checked = check(env, *args)
    assert checked.returncode == 0, checked.stdout + checked.stderr


def nomad_trusts(nomad, env):
    return subprocess.run([nomad.binary, "node", "status"], env=clean_environment(**env),
                          capture_output=True, timeout=60).returncode == 0


def test_a_plain_folder_is_read_as_nomad_reads_it(nomad, stranger, folder, env, start, collector,
                                                  expect):
    (folder / "old").mkdir()
    (folder / "old/bundle").write_text(
        f"Two of them:\n{Path(stranger).read_text()}{Path(nomad.tls[0]).read_text().strip()}")
    shutil.copy(stranger, folder / "other.crt")
    assert nomad_trusts(nomad, env)
    start("--statsd", collector.url, env=env)
    nomad.run("secure", "exit 3")
    expect(lambda: collector.lifecycle(job="secure"), {"start": 1, "failed": 1})


def test_the_flag_takes_links(nomad, folder, env, tmp_path):
    (folder / "ca.pem").symlink_to(nomad.tls[0])
    (folder / "loop").symlink_to(folder)
    (tmp_path / "link").symlink_to(folder)
    assert_trusted(env | {"NOMAD_CAPATH": ""}, "--ca-path", tmp_path / "link")


@pytest.mark.parametrize("hashed", [False, True])
def test_what_is_no_certificate_is_passed_over(nomad, stranger, folder, env, hashed):
    shutil.copy(nomad.tls[0], folder)
    if hashed:
        subprocess.run([program("openssl"), "rehash", folder], check=True)
    lines = Path(stranger).read_text().splitlines(keepends=True)
    (folder / "cut.pem").write_text("".join(lines[:3]))
    (folder / "gap.pem").write_text("".join(lines[:3] + lines[4:]))
    (folder / "blank.pem").write_text(f"{lines[0]}(paste it here)\n{lines[-1]}")
    (folder / "dangling.pem").symlink_to("gone")
    shutil.copy(nomad.tls[2], folder)
    os.mkfifo(folder / "pipe")
    assert_trusted(env)


def test_another_authority_is_not_enough(stranger, folder, env):
    shutil.copy(stranger, folder)
    checked = check(env)
    assert checked.returncode == 1 and "FAIL  TLS" in checked.stdout, checked.stdout


def test_the_file_wins_over_a_plain_folder(nomad, stranger, folder, env):
    assert_trusted(env | {"NOMAD_CACERT": nomad.tls[0]})
    shutil.copy(nomad.tls[0], folder)
    env["NOMAD_CACERT"] = stranger
    assert not nomad_trusts(nomad, env)
    assert "FAIL  TLS" in check(env).stdout


def test_an_authority_added_later_needs_no_restart(nomad, stranger, folder, env, start):
    shutil.copy(stranger, folder / "old.pem")
    daemon = start("--statsd", "none", env=env, ready=False)
    daemon.wait_for_log("certificate")
    shutil.copy(nomad.tls[0], folder / "new.pem")
    daemon.wait_until_ready()


def test_a_folder_that_goes_away_leaves_its_authorities(nomad, folder, env, start, collector,
                                                        expect):
    shutil.copy(nomad.tls[0], folder)
    daemon = start("--statsd", collector.url, "--usage", "--usage-interval", "1s", env=env)
    shutil.rmtree(folder)
    nomad.run("steady", "exec sleep 600", kind="service")
    daemon.wait_for_log(f"cannot read {folder}")
    # That ends every connection, so the new ones need the authority.
    nomad.api_agent.kill()
    nomad.api_agent.start()
    nomad.wait_for_leader()
    nomad.run("afterwards", "exit 3")
    expect(lambda: collector.lifecycle(job="afterwards"), {"start": 1, "failed": 1}, 90)


@pytest.mark.parametrize("command", ["run", "check"])
@pytest.mark.parametrize("spoil, cause", [
    (Path.rmdir, "cannot read {}: No such file or directory"),
    (lambda folder: None, "{} holds no PEM certificate"),
    (lambda folder: (folder / "ca.der").write_bytes(b"0\x82\0"), "{} holds no PEM certificate"),
    (lambda folder: (folder / "ca.pem").symlink_to("gone"), "cannot read {}/ca.pem: No such file"),
], ids=["missing", "empty", "no-pem", "dangling"])
def test_a_useless_folder_is_refused_with_the_cause(folder, env, command, spoil, cause):
    spoil(folder)
    done = run(command, "--statsd", "none", env=env)
    assert done.returncode == 2
    assert f"--ca-path or NOMAD_CAPATH: {cause.format(folder)}" in done.stderr


def test_a_folder_that_may_not_be_read(nomad, folder, env):
    shutil.copy(nomad.tls[0], folder)
    folder.chmod(0)
    # Root reads everything until it gives up the right to.
    as_anyone = [program("setpriv"), "--bounding-set=-all"] if os.getuid() == 0 else []
    done = subprocess.run([*as_anyone, BINARY, "check"], env=clean_environment(**env), text=True,
                          capture_output=True, timeout=60)
    folder.chmod(0o700)
    assert done.returncode == 2 and f"cannot read {folder}: Permission denied" in done.stderr


def test_a_folder_that_is_not_needed_is_not_read(env, fake, start):
    assert_trusted(env, "--tls-skip-verify")
    start("--nomad", fake.url, "--statsd", "none", env=env)

"""Two copies on real Nomad with ACLs, while jobs keep running."""
import itertools
import signal
import threading
from collections import Counter

import pytest

from harness.daemon import run
from harness.nomad import READ_JOBS
from harness.support import wait_for

POLICY = READ_JOBS % "*" + """namespace "default" {
  capabilities = ["read-job"]
  variables { path "tasktally/leader" { capabilities = ["read", "write"] } }
}"""


class Churn(threading.Thread):
    def __init__(self, nomad):
        super().__init__(daemon=True)
        self.nomad, self.done, self.count = nomad, threading.Event(), 0
        self.start()

    def run(self):
        while not self.done.wait(0.5):
            self.nomad.run(f"job-{self.count}")
            self.count += 1

    def close(self):
        self.done.set()
        self.join()


def test_two_copies_never_count_twice(start_nomad, start, collector, own, expect):
    nomad = start_nomad("1.11.3", acl=True)
    env = {"NOMAD_ADDR": nomad.url, "NOMAD_TOKEN": nomad.new_token(POLICY)["SecretID"]}
    numbers = itertools.count()

    def copy():
        return start("--ha", "--copy", f"copy{next(numbers)}", "--statsd", collector.url, env=env)

    def counts_go_on():
        so_far = collector.total("task.complete")
        wait_for(lambda: collector.total("task.complete") >= so_far + 3)

    def counted(churn):
        churn.close()
        nomad.wait_for_status("job-", *["complete"] * churn.count)
        expect(lambda: collector.total("task.complete", job=f"job-{churn.count - 1}"), 1)
        expect.confirm()
        return Counter(collector.by("task.start", "job")), collector.by("task.complete", "job")

    first = copy()
    first.wait_for_log("now the leader")
    second = copy()
    churn = own(Churn(nomad))
    counts_go_on()
    assert [collector.last("self.leader", copy=f"copy{i}") for i in (0, 1)] == [1, 0]
    assert first.stop() == 0
    second.wait_for_log("now the leader", timeout=15)
    counts_go_on()
    through_clean_stop = nomad.ledger()
    third = copy()
    wait_for(lambda: all(collector.total("task.complete", job=job) for job in through_clean_stop))

    second.kill()
    third.wait_for_log("now the leader", timeout=90)
    fourth = copy()
    counts_go_on()
    third.send(signal.SIGSTOP)
    fourth.wait_for_log("now the leader", timeout=90)
    third.send(signal.SIGCONT)
    third.wait_for_log("no longer the leader")
    counts_go_on()

    starts, completions = counted(churn)
    assert set(starts.values()) == set(completions.values()) == {1}
    assert through_clean_stop <= starts <= nomad.ledger()
    assert (nomad.ledger() - starts).total() <= 2  # one flush at each of the two faults


@pytest.mark.parametrize("with_state", [True, False])
def test_twenty_clean_restarts_lose_and_double_nothing(start_nomad, start, collector, own, expect,
                                                       tmp_path, with_state):
    nomad = start_nomad("1.11.3")

    def copy(number):
        return start("--nomad", nomad.url, "--statsd", collector.url, "--ha", "--copy", number,
                     "--state", tmp_path / f"{number}.db" if with_state else "none",
                     "--flush-interval", "1s")

    copies = [copy(0), copy(1)]
    churn = own(Churn(nomad))
    for _ in range(20):
        number, = wait_for(lambda: [number for number, each in enumerate(copies)
                                    if "now the leader" in each.log])
        copies[number].stop()
        copies[number] = copy(number)
    churn.close()
    nomad.wait_for_status("job-", *["complete"] * churn.count)
    expect(lambda: (collector.by("task.start", "job"), collector.by("task.complete", "job")),
           (nomad.ledger(), nomad.ledger()))


def test_an_old_nomad_is_named_as_the_cause(start_nomad):
    nomad = start_nomad("1.6.3")
    for command in ("run", "check"):
        done = run(command, "--ha", "--nomad", nomad.url, "--statsd", "none")
        assert done.returncode == 1 and "Nomad 1.7" in done.stdout + done.stderr
    assert nomad.call("GET", "/v1/vars") == []


def test_a_missing_right_is_named_as_the_cause(start_nomad):
    nomad = start_nomad("1.11.3", acl=True)
    done = run("--ha", "--nomad", nomad.url, "--statsd", "none",
               env={"NOMAD_TOKEN": nomad.new_token(READ_JOBS % "*")["SecretID"]})
    assert done.returncode == 1 and "may not read and write the variable" in done.stderr

"""The game day's act that needs a driver with memory limits."""
import time

import pytest

from gameday.cluster import NAMESPACE, TEAM, start_tasktally
from gameday.incidents import EXEC_PANELS, Incident
from gameday.pages import Pages
from gameday.views import Views
from harness import grafana
from harness.alerting import Alerting
from harness.drivers import IsolatingNomad, install, make_root
from harness.support import BINARY

# The pause lets Nomad begin to listen for the kill.
HUNGRY = "sleep 1; dd if=/dev/zero of=/dev/null bs=100M count=1 && exec sleep 3600"


def run_with(memory):
    task = {"Name": "main", "Driver": "exec", "Resources": {"CPU": 100, "MemoryMB": memory},
            "Config": {"command": "/bin/sh", "args": ["-c", HUNGRY]}}
    return lambda nomad: nomad.call("POST", "/v1/jobs", {"Job": {
        "ID": "hungry", "Namespace": NAMESPACE, "Meta": {"team": TEAM},
        "TaskGroups": [{"Name": "main", "Tasks": [task]}]}})


# The first kill is of the kind `failed`, and the third is a crash loop. The page has no kind.
OUT_OF_MEMORY = Incident("a service runs out of memory", stage=[run_with(64)], mend=[run_with(256)],
                         page="TasktallyOutOfMemory", job="hungry", reason="oom")


@pytest.mark.sandboxed
def test_a_service_that_runs_out_of_memory_pages_once(own, tmp_path):
    root = make_root(tmp_path / "root")
    install(root, BINARY, "/usr/bin/tasktally")
    nomad = own(IsolatingNomad("1.11.3", root, acl=True))
    nomad.add_namespace(NAMESPACE)
    alerting = own(Alerting(tmp_path, nomad))
    pages = own(Pages(alerting))
    views = own(Views(nomad, alerting.prometheus))
    start_tasktally(nomad, alerting.prometheus, "--usage", distinct_hosts="false")

    pages.stage(nomad, [OUT_OF_MEMORY])
    # By then, the alert for any other crash loop would have fired too.
    pages.wait(at_least=80)
    assert pages.problems() == ["crash_loop oom hungry"]
    views.assert_show([OUT_OF_MEMORY])
    pages.mend(nomad, [OUT_OF_MEMORY])
    pages.wait()
    assert pages.problems() == []
    views.assert_show([])
    empty = grafana.empty_panels(alerting.prometheus.url, pages.start, time.time())
    assert not set(empty) & set(EXEC_PANELS)

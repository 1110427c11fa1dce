"""Takes docs/page.png, of a real Nomad with two bad deploys and a bad rack.

After scripts/test has installed what it needs:
    PYTHONPATH=tests /usr/bin/python3 -m harness.picture
"""
import contextlib
import json
import time

from .breakable import break_nodes, run_breakable_services
from .browser import Browser
from .crowd import on_node
from .daemon import Daemon
from .nomad import Nomad
from .support import ROOT, wait_for

POLICY = {"Attempts": 200, "Delay": 4 * 10**9, "Interval": 3600 * 10**9, "Mode": "delay"}
SOUND = "exec sleep 3600"


def deploy(nomad, job, script, node):
    """On the bad rack, its failures would be put down to the rack."""
    nomad.run(job, script, kind="service", group={"RestartPolicy": POLICY},
              Constraints=on_node(node))


def wait_for_problem(daemon, name):
    wait_for(lambda: any(name in (each.get("job"), each.get("domain_value"))
                         for each in json.loads(daemon.get("/api/v1/status")[1])["problems"]),
             timeout=90)


def main():
    with contextlib.ExitStack() as stack:
        def own(thing):
            return stack.enter_context(contextlib.closing(thing))

        nomad = own(Nomad("1.11.3", meta={"rack": "r0"}))
        nomad.add_clients(8, meta=lambda number: {"rack": f"r{number % 3}"})
        run_breakable_services(nomad, 4)
        deploy(nomad, "billing", SOUND, "node-0")
        deploy(nomad, "checkout", SOUND, "node-1")
        daemon = own(Daemon(nomad.folder, "--nomad", nomad.url, "--statsd", "none",
                            "--node-tag", "rack", "--copy", "ops-1"))
        time.sleep(3)
        start = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())

        # The pauses give the timeline and the chart a shape.
        time.sleep(5)
        deploy(nomad, "billing", "sleep 3; exit 2", "node-0")
        wait_for_problem(daemon, "billing")
        time.sleep(30)
        nomad.stop_job("billing")
        time.sleep(20)
        deploy(nomad, "checkout", "sleep 3; exit 3", "node-1")
        wait_for_problem(daemon, "checkout")
        time.sleep(25)
        break_nodes(nomad, "node-2", "node-5", "node-8")
        wait_for_problem(daemon, "r2")
        time.sleep(35)

        browser = own(Browser())
        browser.emulate(1280, 940)
        browser.open(daemon, f"/?since={start}")
        wait_for(lambda: browser.texts("#timeline a.subject"))
        browser.driver.save_screenshot(str(ROOT / "docs/page.png"))


if __name__ == "__main__":
    main()

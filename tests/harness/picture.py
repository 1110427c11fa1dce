"""Takes docs/page.png, of a real Nomad with a bad rack and some broken jobs.

After scripts/test has installed what it needs:
    PYTHONPATH=tests /usr/bin/python3 -m harness.picture
"""
import contextlib
import time

from .breakable import break_nodes, run_breakable_services
from .browser import Browser
from .crowd import on_node
from .daemon import Daemon
from .nomad import Nomad
from .support import ROOT, wait_for


def kinds(browser):
    return {problem["kind"] for problem in browser.problems()}


def main():
    with contextlib.ExitStack() as stack:
        def own(thing):
            return stack.enter_context(contextlib.closing(thing))

        nomad = own(Nomad("1.11.3", meta={"rack": "r0"}))
        nomad.add_clients(8, meta=lambda number: {"rack": f"r{number % 3}"})
        daemon = own(Daemon(nomad.folder, "--nomad", nomad.url, "--statsd", "none",
                            "--node-tag", "rack", "--copy", "ops-1"))
        run_breakable_services(nomad, 5)
        policy = {"Attempts": 200, "Delay": 15 * 10**9, "Interval": 3600 * 10**9, "Mode": "delay"}
        nomad.run("billing", "exit 2", kind="service", count=len(nomad.clients),
                  group={"RestartPolicy": policy}, Constraints=[{"Operand": "distinct_hosts"}])
        # On the bad rack, its failure would be put down to the rack.
        nomad.run("report", task={"Config": {"command": "/no/such/program"}},
                  Constraints=on_node("node-0"))
        nomad.run("search", kind="service", task={"Resources": {"CPU": 10, "MemoryMB": 10**6}})
        # Some minutes must pass for the chart to have a shape.
        time.sleep(60)
        break_nodes(nomad, "node-2", "node-5", "node-8")
        time.sleep(40)

        browser = own(Browser())
        browser.emulate(1280, 680)
        browser.open(daemon)
        wait_for(lambda: kinds(browser), {"bad_domain", "crash_loop", "failed", "unplaced"}, 120)
        browser.driver.save_screenshot(str(ROOT / "docs/page.png"))


if __name__ == "__main__":
    main()

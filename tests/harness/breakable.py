"""Services on real Nomad that crash, and restart in place, on any node that is marked broken."""


def _marks(nomad):
    return nomad.folder / "broken"


def run_breakable_services(nomad, count):
    """Each has a copy on every node. This returns when all are running."""
    _marks(nomad).mkdir()
    script = f"until test -e {_marks(nomad)}/${{node.unique.name}}; do sleep 0.5; done; exit 1"
    policy = {"Attempts": 1000, "Delay": 2 * 10**9, "Interval": 3600 * 10**9, "Mode": "delay"}
    for number in range(count):
        nomad.run(f"service-{number}", script, kind="service", count=len(nomad.clients),
                  group={"RestartPolicy": policy}, Constraints=[{"Operand": "distinct_hosts"}])
    nomad.wait_for_status("service-", *["running"] * (count * len(nomad.clients)))


def break_nodes(nomad, *names):
    for name in names:
        (_marks(nomad) / name).touch()


def mend_nodes(nomad):
    for mark in _marks(nomad).iterdir():
        mark.unlink()

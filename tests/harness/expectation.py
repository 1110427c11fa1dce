from .daemon import Daemon
from .support import wait_for


class Expectation:
    """Waits for totals as `wait_for` does, and checks them again once nothing more can arrive.

    Totals pass through the right value on their way to a wrong one, so waiting alone would miss a
    late double count. Each call replaces the one before: give all final totals in the last call.
    """

    def __init__(self, owned):
        self.owned, self.latest = owned, None

    def __call__(self, probe, expected, timeout=40):
        self.latest = probe, expected
        wait_for(probe, expected, timeout)

    def confirm(self):
        """Stops the test's daemons, drains its receivers, and checks the latest totals again.

        This runs when the test's body has passed. A test may call it sooner, to assert more.
        """
        if not self.latest:
            return
        (probe, expected), self.latest = self.latest, None
        for thing in self.owned:
            if isinstance(thing, Daemon):
                thing.stop()
        for thing in self.owned:
            if hasattr(thing, "drain"):
                thing.drain()
        seen = probe()
        assert seen == expected, f"expected {expected!r}, but after the stop saw {seen!r}"

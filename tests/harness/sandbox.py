"""What the tests know of scripts/sandbox, the only place where they run Docker and exec tasks."""
import functools
import os
import subprocess

from .support import ROOT

CANNOT = 77


def is_inside():
    return os.environ.get("TASKTALLY_SANDBOX") == "1"


@functools.cache
def obstacle():
    """Why this machine cannot make a sandbox, or None. A fault of the script is no such reason."""
    if is_inside():
        return None
    done = subprocess.run([ROOT / "scripts/sandbox", "true"], text=True, capture_output=True)
    return done.stderr.strip() if done.returncode == CANNOT else None

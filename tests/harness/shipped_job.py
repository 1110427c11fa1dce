"""Runs the job files of contrib/nomad, unchanged, as docs/deploying.md says."""
import subprocess
from pathlib import Path

from .drivers import IsolatingNomad
from .support import BINARY, ROOT, clean_environment


def command(nomad, *arguments):
    done = subprocess.run(
        [nomad.binary, *arguments], cwd=ROOT / "contrib/nomad", text=True, capture_output=True,
        timeout=120, env=clean_environment(NOMAD_ADDR=nomad.url, NOMAD_TOKEN=nomad.token))
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def deploy(nomad, job, **variables):
    """The management token registers the job. The task gets only its workload identity."""
    command(nomad, "acl", "policy", "apply", "-namespace", "default", "-job", job, job,
            "tasktally.policy.hcl")
    if not isinstance(nomad, IsolatingNomad):
        variables.update(binary=Path(BINARY).resolve(), driver="raw_exec")
    command(nomad, "job", "run", "-detach",
            *(f"-var={name}={value}" for name, value in variables.items()), f"{job}.nomad.hcl")

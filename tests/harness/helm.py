"""Real Helm, with the shipped chart."""
import os
import subprocess

import yaml

from .support import CACHE, ROOT, clean_environment, program

VERSION = os.environ.get("TEST_HELM_VERSION") or "4.2.0"
CHART = ROOT / "contrib/helm/tasktally"
IMAGE = {"image": {"repository": "localhost/tasktally", "tag": "latest"}}


def helm(*args, values=None, kubeconfig=os.devnull):
    """Gives the output. A failure is an OSError."""
    given = [] if values is None else ["--values", "-"]
    done = subprocess.run(
        [program("helm", CACHE / f"kubernetes-helm-{VERSION}/bin"), *map(str, args), *given],
        input=yaml.safe_dump(values), text=True, capture_output=True,
        env=clean_environment(KUBECONFIG=str(kubeconfig)))
    if done.returncode:
        raise OSError(done.stdout + done.stderr)
    return done.stdout


def by_name(text):
    return {f"{each['kind']}/{each['metadata']['name']}": each
            for each in yaml.safe_load_all(text) if each}


def template(chart=CHART, **values):
    return helm("template", "tasktally", chart, "--namespace=tasktally", "--kube-version=1.27.0",
                values=IMAGE | values)

"""Builds the Kubernetes tests' images with a real Docker engine, from this machine's files."""
import shutil
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

from .docker import Docker
from .drivers import make_root
from .kubernetes import PAUSE_IMAGE
from .support import BINARY, ROOT, clean_environment, program

TASK_IMAGE = "localhost/task:1"
# The name in contrib/kubernetes.
TASKTALLY_IMAGE = "localhost/tasktally:latest"


def build_images():
    """Gives the path of an archive with all three."""
    folder = Path(tempfile.mkdtemp())
    root = make_root(folder / "context/root")
    (root / "bin/grep").symlink_to("busybox")
    shutil.copy(ROOT / "tests/harness/ledger_task.sh", root / "bin/task")
    with closing(Docker(folder)) as engine:
        env = clean_environment(DOCKER_HOST=f"unix://{engine.socket_path}", DOCKER_BUILDKIT="0",
                                DOCKER_CONFIG=str(folder / "client"))
        env["PATH"] = f"{Path(program('docker')).parent}:{env['PATH']}"

        def run(*command):
            subprocess.run(command, env=env, check=True, stdout=subprocess.DEVNULL)

        for image, entry in ((PAUSE_IMAGE, '"/bin/sleep", "86400"'), (TASK_IMAGE, '"/bin/task"')):
            (root.parent / "Dockerfile").write_text(
                f"FROM scratch\nCOPY root /\nENTRYPOINT [{entry}]\n")
            run("docker", "build", "--tag", image, root.parent)
        run(ROOT / "contrib/docker/build-offline", BINARY, TASKTALLY_IMAGE)
        run("docker", "save", "--output", folder / "images.tar",
            PAUSE_IMAGE, TASK_IMAGE, TASKTALLY_IMAGE)
    return folder / "images.tar"

"""Real Nomad with the exec and Docker drivers, and the few files that their tasks run on."""
import re
import shutil
import subprocess
from pathlib import Path

from . import sandbox
from .nomad import Nomad
from .support import CACHE, program, wait_for

DOCKER_PLUGIN = """plugin "docker" {
  config {
    endpoint = "unix://%s"
    gc { image = false }
  }
}
"""


def install(root, source, path):
    """Puts a program and its libraries under the root. Like a package, it replaces the old file."""
    linked = subprocess.run(["ldd", source], text=True, capture_output=True).stdout
    libraries = {name: name for name in re.findall(r"(/\S+) \(0x", linked)}
    for place, origin in {path: source, **libraries}.items():
        target = root / place.lstrip("/")
        target.parent.mkdir(parents=True, exist_ok=True)
        target.unlink(missing_ok=True)
        shutil.copy(origin, target)


def make_root(root):
    """A tiny system. Nomad's default chroot would copy the machine's whole /usr for each task."""
    install(root, program("busybox", CACHE / "debian/bin"), "/bin/busybox")
    for name in ("sh", "sleep", "dd"):
        (root / "bin" / name).symlink_to("busybox")
    (root / "etc").mkdir()
    (root / "etc/passwd").write_text("root:x:0:0::/:/bin/sh\nnobody:x:65534:65534::/:/bin/sh\n")
    return root


class IsolatingNomad(Nomad):
    """Its exec tasks see the files under `root`. Given a Docker engine, it runs containers too."""

    def __init__(self, version, root, docker=None, **options):
        assert sandbox.is_inside(), "mark the test as sandboxed"
        drivers = "raw_exec,exec,docker" if docker else "raw_exec,exec"
        chroot = "\n".join(f'"{entry}" = "/{entry.name}"' for entry in root.iterdir())
        self.driver_config = (f'options = {{ "driver.allowlist" = "{drivers}" }}\n'
                              f"chroot_env {{\n{chroot}\n}}\n")
        plugin = DOCKER_PLUGIN % docker.socket_path if docker else ""
        super().__init__(version, client_config=plugin, **options)

    def add_clients(self, count, extra="", meta=None):
        super().add_clients(count, self.driver_config + extra, meta)

    def starts(self, job):
        """The tasks that wrote their name into the ledger in their allocation's folder."""
        return sorted(name for allocation in self.allocations(job)
                      for ledger in self.folder.glob(f"*/alloc/{allocation['ID']}/alloc/ledger")
                      for name in ledger.read_text().split())

    def events(self, job):
        return [event["Type"] for allocation in self.allocations(job)
                for state in (allocation["TaskStates"] or {}).values()
                for event in state["Events"] or []]

    def processes(self, job, task):
        """The IDs of the task's processes. The sandbox shows none but those of the tests."""
        marks = [{f"NOMAD_ALLOC_ID={allocation['ID']}", f"NOMAD_TASK_NAME={task}"}
                 for allocation in self.allocations(job) if allocation["JobID"] == job]
        found = []
        for entry in Path("/proc").glob("[0-9]*"):
            try:
                environment = set((entry / "environ").read_text(errors="replace").split("\0"))
            except OSError:
                continue
            if any(mark <= environment for mark in marks):
                found.append(int(entry.name))
        return found

    def wait_for_starts(self, job, *tasks):
        """Until the tasks have run, and Nomad has said so."""
        wait_for(lambda: self.starts(job), sorted(tasks), 90)
        wait_for(lambda: self.events(job).count("Started"), len(tasks))

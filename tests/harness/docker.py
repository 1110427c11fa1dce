"""A real Docker engine that keeps to one folder and makes no network."""
import json
import os
import re
import socket
import subprocess
from pathlib import Path

from . import sandbox
from .support import Process, program, wait_for


class Docker:
    def __init__(self, folder):
        assert sandbox.is_inside(), "mark the test as sandboxed"
        self.folder, self.socket_path = folder, folder / "docker.sock"
        places = [str(Path(program(name)).parent) for name in ("containerd", "runc")]
        # With `container` set, dockerd loads no AppArmor profile into the machine's kernel.
        self.env = {"PATH": os.pathsep.join([*places, os.environ["PATH"]]), "container": "test"}
        self._configure()
        self.containerd = Process(folder / "containerd.log", [
            program("containerd"), "--config", folder / "containerd.toml"], self.env)
        wait_for((folder / "containerd.sock").exists)
        self.start()

    def _configure(self):
        folder = self.folder
        # The plugin "opt" would make a folder in /opt.
        (folder / "containerd.toml").write_text(f"""version = 2
            root = "{folder}/containerd"
            state = "{folder}/containerd-state"
            disabled_plugins = ["io.containerd.grpc.v1.cri", "io.containerd.internal.v1.opt",
                "io.containerd.snapshotter.v1.aufs"]
            grpc.address = "{folder}/containerd.sock"
            """)
        settings = {
            "hosts": [f"unix://{self.socket_path}"], "containerd": f"{folder}/containerd.sock",
            "data-root": f"{folder}/data", "exec-root": f"{folder}/exec",
            "pidfile": f"{folder}/docker.pid", "storage-driver": "vfs", "bridge": "none",
            "iptables": False, "ip-forward": False, "ip-masq": False, "userland-proxy": False}
        version = subprocess.check_output([program("dockerd"), "--version"], text=True)
        if int(re.search(r"\d+", version)[0]) < 23:  # it would write a key into /etc/docker
            settings["deprecated-key-path"] = f"{folder}/key.json"
        (folder / "daemon.json").write_text(json.dumps(settings))

    def _answers(self):
        assert self.dockerd.process.poll() is None, self.dockerd.log
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(10)
            connection.connect(str(self.socket_path))
            connection.sendall(b"GET /_ping HTTP/1.0\r\n\r\n")
            return b" 200 " in connection.recv(4096)

    def start(self):
        self.dockerd = Process(self.folder / "dockerd.log", [
            program("dockerd"), "--config-file", self.folder / "daemon.json"], self.env)
        wait_for(self._answers, timeout=90)

    def close(self):
        """A container that still runs ends with the sandbox."""
        self.dockerd.kill()
        self.containerd.kill()

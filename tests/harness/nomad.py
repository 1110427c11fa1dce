"""Real Nomad agents on loopback, and jobs whose tasks keep a ledger of their starts."""
import json
import os
import shutil
import signal
import ssl
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

from .support import CACHE, ROOT, Process, fetch, free_port, program, skip, wait_for

READ_JOBS = 'namespace "%s" { capabilities = ["read-job"] }\n'


def make_certificates(folder):
    """An authority, and one certificate that serves Nomad and its clients."""
    def openssl(command):
        subprocess.run([program("openssl"), *command.split()], cwd=folder, check=True,
                       capture_output=True)
    key = "-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2"
    openssl(f"req -x509 {key} -keyout ca.key -out ca.pem -subj /CN=authority")
    openssl(f"req -x509 {key} -keyout key.pem -out cert.pem -subj /CN=server.global.nomad "
            "-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE "
            "-addext subjectAltName=DNS:server.global.nomad,DNS:client.global.nomad,IP:127.0.0.1")
    return [str(Path(folder) / name) for name in ("ca.pem", "cert.pem", "key.pem")]


class Agent:
    def __init__(self, cluster, name, config):
        self.cluster, self.name = cluster, name
        self.ports = {kind: free_port() for kind in ("http", "rpc", "serf")}
        self.url = f"{'https' if cluster.tls else 'http'}://127.0.0.1:{self.ports['http']}"
        self.config = config
        self.process = None

    def start(self):
        folder = self.cluster.folder
        ports = "\n".join(f"{kind} = {port}" for kind, port in self.ports.items())
        (folder / f"{self.name}.hcl").write_text(
            f'name = "{self.name}"\ndata_dir = "{folder}/{self.name}"\nlog_level = "WARN"\n'
            f"ports {{\n{ports}\n}}\n{self.config}")
        self.process = Process(folder / f"{self.name}.log", [
            self.cluster.binary, "agent", "-config", ROOT / "scripts/lib/nomad-quiet.hcl",
            "-config", folder / "common.hcl", "-config", folder / f"{self.name}.hcl"])

    def kill(self):
        self.process.kill()

    def cut_power(self):
        """Its tasks die with it."""
        self.kill()
        _kill_members(self.cluster.folder / self.name)


def _members(folder):
    """The processes that name the folder: only this cluster's agents and tasks can."""
    for entry in Path("/proc").glob("[0-9]*"):
        try:
            named = (entry / "cmdline").read_bytes() + (entry / "environ").read_bytes()
            if b"\0logmon\0" in named:  # it names the folder only by the logs that it holds open
                named += b" ".join(bytes(link.readlink()) for link in (entry / "fd").iterdir())
        except OSError:
            continue
        if f"{folder}/".encode() in named and int(entry.name) != os.getpid():
            yield int(entry.name)


def _kill_members(folder):
    for _ in range(2):
        for pid in list(_members(folder)):
            try:
                os.kill(pid, signal.SIGKILL)
            except ProcessLookupError:
                pass


class Nomad:
    """Servers, and one client to begin with, which gets `meta` as in `add_clients`."""

    def __init__(self, version, servers=1, acl=False, tls=False, server_config="", binary=None,
                 client_config="", meta=None, heartbeat_grace="10m"):
        self.binary = binary or CACHE / f"nomad-{version}/bin/nomad"
        if not Path(self.binary).exists():
            skip(f"Nomad {version} is not installed; scripts/test gets it with micromamba")
        # Short, since a task's API socket lies deep inside it.
        self.folder = Path(tempfile.mkdtemp(prefix="tn"))
        self.folder.chmod(0o755)
        self.ledger_path = self.folder / "ledger"
        self.ledger_path.touch()
        self.token, self.context, self.agents, self.clients = None, None, [], []
        self.client_config, self.heartbeat_grace = client_config, heartbeat_grace
        self.tls = make_certificates(self.folder) if tls else None
        try:
            self._start(servers, acl, server_config, meta)
        except BaseException:
            self.close()
            raise

    def _start(self, servers, acl, server_config, meta):
        common = (f"acl {{ enabled = {str(acl).lower()} }}\n"
                  "telemetry { publish_allocation_metrics = true }\n")
        if self.tls:
            common += 'tls {\nhttp = true\nverify_https_client = true\nca_file = "%s"\n' \
                      'cert_file = "%s"\nkey_file = "%s"\n}\n' % tuple(self.tls)
            self.context = ssl.create_default_context(cafile=self.tls[0])
            self.context.check_hostname = False
            self.context.load_cert_chain(*self.tls[1:])
        (self.folder / "common.hcl").write_text(common)
        self.servers = [Agent(self, f"server-{i}", "") for i in range(servers)]
        self.agents += self.servers
        self.api_agent = self.servers[0]
        peers = json.dumps([f"127.0.0.1:{agent.ports['serf']}" for agent in self.servers])
        for agent in self.servers:
            agent.config = (
                f"server {{\nenabled = true\nbootstrap_expect = {servers}\nnum_schedulers = 1\n"
                f'heartbeat_grace = "{self.heartbeat_grace}"\n{server_config}\n'
                + (f'server_join {{\nretry_join = {peers}\nretry_interval = "1s"\n}}\n'
                   if servers > 1 else "") + "}\n")
            agent.start()
        self.wait_for_leader()
        if acl:
            self.token = wait_for(lambda: self.call("POST", "/v1/acl/bootstrap"))["SecretID"]
        # A client that comes before the keyring is ready backs off for 15 s.
        wait_for(lambda: self.call("PUT", "/v1/var/ready", {"Items": {"keyring": "ready"}}))
        self.call("DELETE", "/v1/var/ready")
        self.add_clients(1, meta=meta)

    def _client_config(self, extra=""):
        servers = json.dumps([f"127.0.0.1:{agent.ports['rpc']}" for agent in self.servers])
        return (f'client {{\nenabled = true\nnode_class = "test"\nservers = {servers}\n'
                f"gc_max_allocs = 1000\ngc_disk_usage_threshold = 100\n"
                f"gc_inode_usage_threshold = 100\n{extra}\n}}\n{self.client_config}")

    def add_clients(self, count, extra="", meta=None):
        """`meta` is a dict for all of them, or a function from a client's number to its dict."""
        for _ in range(count):
            number = len(self.clients)
            pairs = (meta(number) if callable(meta) else meta) or {}
            block = "".join(f"{json.dumps(key)} = {json.dumps(value)}\n"
                            for key, value in pairs.items())
            agent = Agent(self, f"node-{number}",
                          self._client_config(f"{extra}\nmeta {{\n{block}}}" if pairs else extra))
            self.clients.append(agent)
            self.agents.append(agent)
            agent.start()
        self.wait_for_clients()

    @property
    def url(self):
        return self.api_agent.url

    def wait_for_leader(self):
        wait_for(lambda: self.call("GET", "/v1/status/leader"))

    def wait_for_clients(self):
        wait_for(lambda: sum(node["Status"] == "ready" for node in self.call("GET", "/v1/nodes")),
                 len(self.clients), 90)

    def call(self, method, path, body=None, raw=False):
        data = body if raw or body is None else json.dumps(body).encode()
        status, reply = fetch(self.url + path, data, method,
                              {"X-Nomad-Token": self.token} if self.token else {}, self.context)
        if status not in (200, 204):
            raise OSError(f"{method} {path}: {status} {reply[:300]}")
        return reply if raw else json.loads(reply or "null")

    def node_id(self, name):
        return next(node["ID"] for node in self.call("GET", "/v1/nodes") if node["Name"] == name)

    def new_token(self, rules):
        name = f"policy-{free_port()}"
        self.call("POST", f"/v1/acl/policy/{name}", {"Name": name, "Rules": rules})
        return self.call("POST", "/v1/acl/token", {"Type": "client", "Policies": [name]})

    def add_namespace(self, name):
        self.call("POST", f"/v1/namespace/{name}", {"Name": name})

    def run(self, name, script="true", kind="batch", count=1, restarts=0, task=None, group=None,
            **job):
        record = f"echo {name} >> {self.ledger_path}; "
        self.call("POST", "/v1/jobs", {"Job": {
            "ID": name, "Type": kind, "Datacenters": ["dc1"], **job,
            "TaskGroups": [{
                "Name": "main", "Count": count, "EphemeralDisk": {"SizeMB": 10},
                "RestartPolicy": {"Attempts": restarts, "Delay": 100_000_000, "Mode": "fail",
                                  "Interval": 3600 * 10**9},
                "ReschedulePolicy": None if kind.startswith("sys") else {
                    "Attempts": 0, "Unlimited": False},
                "Tasks": [{
                    "Name": "work", "Driver": "raw_exec", "KillTimeout": 10**9,
                    "Config": {"command": "/bin/sh", "args": ["-c", record + script]},
                    "Resources": {"CPU": 10, "MemoryMB": 16},
                    "LogConfig": {"MaxFiles": 1, "MaxFileSizeMB": 1, "Disabled": True},
                    **(task or {})}],
                **(group or {})}]}})

    def stop_job(self, name, purge=False):
        self.call("DELETE", f"/v1/job/{name}?purge={str(purge).lower()}")

    def allocations(self, job=""):
        return [allocation for allocation in self.call("GET", "/v1/allocations?namespace=*")
                if allocation["JobID"].startswith(job)]

    def wait_for_status(self, job, *statuses):
        wait_for(lambda: sorted(allocation["ClientStatus"] for allocation in self.allocations(job)),
                 sorted(statuses), 90)

    def ledger(self, *left_out):
        """Starts by job, as the tasks themselves wrote them down."""
        return Counter(job for job in self.ledger_path.read_text().split() if job not in left_out)

    def close(self):
        for agent in self.agents:
            if agent.process:
                agent.kill()
        _kill_members(self.folder)
        for mount in reversed(Path("/proc/mounts").read_text().splitlines()):
            if mount.split()[1].startswith(f"{self.folder}/"):
                subprocess.run(["umount", "-l", mount.split()[1]])
        shutil.rmtree(self.folder, ignore_errors=True)

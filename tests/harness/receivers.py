import json
import re
import socket
import struct
import threading
import urllib.parse
from pathlib import Path

from .lines import Line, Lines
from .support import CACHE, Process, fetch, free_port, program, skip, wait_for


class Collector(Lines):
    """A strict stand-in for the Datadog Agent, on UDP or a unix socket."""

    def __init__(self, path=None, stream=False, host="127.0.0.1", port=None, parse=True):
        super().__init__()
        self.packets, self.faults, self.parses, self.path = [], [], parse, path
        family = socket.AF_UNIX if path else socket.AF_INET6 if ":" in host else socket.AF_INET
        self.socket = socket.socket(family, socket.SOCK_STREAM if stream else socket.SOCK_DGRAM)
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4 << 20)
        self.port = None if path else port or free_port()
        self.socket.bind(str(path) if path else (host, self.port))
        self.url = f"unix://{path}" if path else f"udp://{host}:{self.port}".replace("::1", "[::1]")
        self.connection = None
        self.closing = False
        if stream:
            self.socket.listen()
        self.socket.settimeout(0.1)
        self.thread = threading.Thread(target=self._serve, args=(stream,), daemon=True)
        self.thread.start()

    def _take(self, packet):
        self.packets.append(packet)
        try:
            self.extend(Lines.parse(packet.decode()) if self.parses else [])
        except (AssertionError, AttributeError, ValueError) as fault:
            self.faults.append(fault)

    def _read_frames(self):
        self.connection = self.socket.accept()[0]
        with self.connection, self.connection.makefile("rb") as frames:
            while len(header := frames.read(4)) == 4:
                size = struct.unpack("<I", header)[0]
                self._take(frames.read(size) if size <= 8192 else b"an oversized frame")

    def _serve(self, stream):
        while True:
            try:
                self._read_frames() if stream else self._take(self.socket.recv(65536))
            except OSError:
                if self.closing:
                    return
            if self.closing and not stream and self.packets[-1:] == [b""]:
                return

    def drain(self):
        """Refuses more, and reads what was accepted."""
        self.closing = True
        for end in (self.socket, self.connection):
            try:
                end and end.shutdown(socket.SHUT_RD)
            except OSError:
                pass
        self.thread.join()

    def close(self):
        self.drain()
        self.socket.close()
        if self.path:
            Path(self.path).unlink(missing_ok=True)
        assert not self.faults


class EtsyStatsd(Process):
    """The real statsd, never flushing, read through its admin port."""

    def __init__(self, folder, tcp=False):
        home = CACHE / "npm/node_modules/statsd"
        if not home.exists():
            skip("npm's statsd is not installed; scripts/test installs it")
        self.port, self.admin_port = free_port(), free_port()
        self.url = f"{'tcp' if tcp else 'udp'}://127.0.0.1:{self.port}"
        config = folder / f"statsd-{self.port}.json"
        config.write_text(json.dumps({
            "address": "127.0.0.1", "port": self.port, "mgmt_address": "127.0.0.1",
            "mgmt_port": self.admin_port, "backends": ["./backends/console"],
            "server": f"./servers/{'tcp' if tcp else 'udp'}", "flushInterval": 2000000000}))
        super().__init__(config.with_suffix(".log"), [program("node"), "stats.js", config],
                         cwd=home)
        wait_for(lambda: self.read("counters"))

    def read(self, kind):
        """Gives the raw names and their values."""
        with socket.create_connection(("127.0.0.1", self.admin_port), 10) as admin:
            admin.sendall(kind.encode() + b"\n")
            text = b""
            while not text.endswith(b"END\n\n"):
                text += admin.recv(1 << 20)
        pairs = re.findall(r"'([^']+)':\s+(-?[\d.e+-]+)", text.decode())
        return {name: float(value) for name, value in pairs}

    def drain(self):
        """Waits for a packet of its own, which queues behind all that was sent before."""
        assert self.url.startswith("udp:"), "TCP keeps no order between connections"
        before = self.read("counters").get("harness.drained", 0)
        with socket.socket(type=socket.SOCK_DGRAM) as sender:
            sender.sendto(b"harness.drained:1|c", ("127.0.0.1", self.port))
        wait_for(lambda: self.read("counters").get("harness.drained"), before + 1)

    def lines(self):
        counters = self.read("counters")
        assert counters["statsd.bad_lines_seen"] == 0
        lines = Lines()
        for key, value in (counters | self.read("gauges")).items():
            name, *tags = key.removeprefix("tasktally.").split(";")
            lines.append(Line(name, value, "", dict(tag.split("=", 1) for tag in tags)))
        return lines


class Collectd(Process):
    def __init__(self, folder):
        binary = program("collectd")
        usr = Path(binary).resolve().parents[1]
        port = free_port()
        self.url = f"udp://127.0.0.1:{port}"
        config = folder / "collectd.conf"
        config.write_text(f"""Hostname "test"
            FQDNLookup false
            BaseDir "{folder}"
            PluginDir "{usr}/lib/collectd"
            TypesDB "{usr}/share/collectd/types.db"
            Interval 1
            LoadPlugin logfile
            LoadPlugin statsd
            LoadPlugin csv
            <Plugin logfile>
              File stderr
            </Plugin>
            <Plugin statsd>
              Host "127.0.0.1"
              Port "{port}"
            </Plugin>
            <Plugin csv>
              DataDir "stderr"
            </Plugin>
            """)
        super().__init__(folder / "collectd.log", [binary, "-f", "-C", config])
        wait_for(lambda: "Listening on" in self.log)

    def values(self):
        pairs = re.findall(r"PUTVAL test/statsd/\w+-(\S+) interval=\S+ [\d.]+:(\S+)", self.log)
        return {name: float(value) for name, value in pairs}


class InfluxDB(Process):
    def __init__(self, folder):
        self.base = f"http://127.0.0.1:{free_port()}"
        self.url = self.base + "/write?db=tally"
        config = folder / "influxdb.conf"
        config.write_text(f"""reporting-enabled = false
            bind-address = "127.0.0.1:{free_port()}"
            [meta]
            dir = "{folder}/meta"
            [data]
            dir = "{folder}/data"
            wal-dir = "{folder}/wal"
            [monitor]
            store-enabled = false
            [http]
            bind-address = "{self.base.removeprefix('http://')}"
            """)
        super().__init__(folder / "influxdb.log", [program("influxd"), "run", "-config", config])
        wait_for(lambda: self.query("CREATE DATABASE tally"), [])

    def query(self, statement):
        form = urllib.parse.urlencode({"db": "tally", "q": statement}).encode()
        return json.loads(fetch(self.base + "/query", form)[1])["results"][0].get("series", [])

    def lines(self):
        return Lines(
            Line(series["name"].removeprefix("tasktally."), value, "", series["tags"])
            for series in self.query("SELECT value FROM /.*/ GROUP BY *")
            for _, value in series["values"])


class Prometheus(Process):
    """It scrapes the port, unless it is given a whole configuration."""

    def __init__(self, folder, target_port=None, config=None):
        self.address = f"127.0.0.1:{free_port()}"
        self.url = f"http://{self.address}"
        path = folder / "prometheus.yml"
        path.write_text(json.dumps(config or {"scrape_configs": [{
            "job_name": "tasktally", "scrape_interval": "500ms",
            "static_configs": [{"targets": [f"127.0.0.1:{target_port}"]}]}]}))
        super().__init__(folder / "prometheus.log", [
            program("prometheus"), f"--config.file={path}",
            f"--storage.tsdb.path={folder}/tsdb", f"--web.listen-address={self.address}"])

    def series(self, expression):
        """Gives each series as Prometheus does: its `metric`, and its `value` or `values`."""
        status, body = fetch(
            f"{self.url}/api/v1/query?{urllib.parse.urlencode({'query': expression})}")
        assert status != 400, body
        return json.loads(body)["data"]["result"] if status == 200 else []

    def query(self, expression):
        """Gives the values of the series."""
        return [float(each["value"][1]) for each in self.series(expression)]

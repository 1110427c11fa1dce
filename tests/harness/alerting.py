"""The files of contrib/prometheus in a real Prometheus and Alertmanager, and a pager behind them.

Nothing in those files is changed but addresses and durations.
"""
import json
import re
import shutil
import threading
import time
from contextlib import ExitStack, closing
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import yaml

from .receivers import Prometheus
from .support import ROOT, Process, fetch, free_port, program, wait_for

FILES = ROOT / "contrib/prometheus"

# A problem pages at a sixth of its shipped age, which keeps the order of the alerts.
SPEED = 6
# Nomad's own delays are not scaled. By default, a service that cannot start is `failed` for 90 s,
# until its third try makes it a crash loop. This wait has to outlast that, as it does when shipped.
LONGER_WAITS = {"TasktallyJobFailed": 105}
# These must outlast the 35 s that Nomad takes to free a dead leader's lock.
HOLD = 60
SPANS = {"[3m]": f"[{HOLD}s]", "[2m]": "[20s]", "[1d]": "[1d]",
         "for: 2m": "for: 50s", "for: 5m": "for: 50s"}


def scaled_rules(text=None):
    def scale(rule):
        return re.sub(r"(?<=[)}] > )\d+",
                      lambda wait: str(LONGER_WAITS.get(rule[1], int(wait[0]) // SPEED)), rule[0])

    text = re.sub(r"(?s)- alert: (\w+).*?labels:", scale,
                  text or (FILES / "rules.yml").read_text())
    return re.sub(r"\[\d+\w\]|for: \w+", lambda span: SPANS[span[0]], text)


def _load(name):
    return yaml.safe_load((FILES / name).read_text())


@dataclass
class Notification:
    time: float
    status: str
    labels: dict
    annotations: dict


class Pager(ThreadingHTTPServer):
    """Takes Alertmanager's webhook, and the messages that it words for a chat room."""

    def __init__(self):
        self.notifications, self.messages = [], []
        super().__init__(("127.0.0.1", free_port()), self.Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            self.server.messages += body.get("attachments", [])
            self.server.notifications += [
                Notification(time.time(), alert["status"], alert["labels"], alert["annotations"])
                for alert in body.get("alerts", [])]
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"ok")

        def log_message(self, *_):
            pass

    def sent(self, status):
        return [each for each in self.notifications if each.status == status]

    def close(self):
        self.shutdown()
        self.server_close()


class Alertmanager(Process):
    def __init__(self, folder, pager):
        self.address = f"127.0.0.1:{free_port()}"
        config = _load("alertmanager.yml")
        config["route"].update(group_wait="1s", group_interval="1s")
        (receiver,) = config["receivers"]
        receiver["slack_configs"][0]["api_url"] = pager.url
        receiver["webhook_configs"] = [{"url": pager.url}]
        shutil.copy(FILES / "tasktally.tmpl", folder)
        (folder / "alertmanager.yml").write_text(json.dumps(config))
        super().__init__(folder / "alertmanager.log", [
            program("prometheus-alertmanager"), f"--config.file={folder}/alertmanager.yml",
            f"--storage.path={folder}/alertmanager", f"--web.listen-address={self.address}",
            "--cluster.listen-address="])


def _render_targets(nomad, name):
    """Runs the job that would hold Prometheus, on the last client. Gives the file that it keeps."""
    client = nomad.clients[-1].name
    template = {"EmbeddedTmpl": (FILES / "targets.yml.tpl").read_text(),
                "DestPath": f"local/{name}", "ChangeMode": "noop"}
    nomad.run("prometheus", "exec sleep 3600", kind="service", task={"Templates": [template]},
              Constraints=[{"LTarget": "${node.unique.name}", "Operand": "=", "RTarget": client}])
    return wait_for(lambda: list(nomad.folder.glob(f"{client}/alloc/*/work/local/{name}")))[0]


def _prometheus_config(folder, alertmanager, nomad, ports):
    config = _load("scrape-template.yml" if nomad else "scrape-static.yml")
    config["global"] = {"evaluation_interval": "1s"}
    config["alerting"]["alertmanagers"][0]["static_configs"][0]["targets"] = [alertmanager.address]
    (scrape,) = config["scrape_configs"]
    scrape["scrape_interval"] = "2s"
    if nomad:
        (discovery,) = scrape["file_sd_configs"]
        discovery["refresh_interval"] = "2s"
        (name,) = discovery["files"]
        (folder / name).symlink_to(_render_targets(nomad, name))
    else:
        scrape["static_configs"][0]["targets"] = [f"127.0.0.1:{port}" for port in ports]
    (folder / "rules.yml").write_text(scaled_rules())
    return config


class Alerting:
    """It finds tasktally in the services of `nomad`, or else on the `ports`."""

    def __init__(self, folder, nomad=None, ports=()):
        with ExitStack() as parts:
            self.pager = parts.enter_context(closing(Pager()))
            alertmanager = parts.enter_context(closing(Alertmanager(folder, self.pager)))
            config = _prometheus_config(folder, alertmanager, nomad, ports)
            self.prometheus = parts.enter_context(closing(Prometheus(folder, config=config)))
            for server in (alertmanager, self.prometheus):
                wait_for(lambda: fetch(f"http://{server.address}/-/ready")[0], 200)
            self.close = parts.pop_all().close

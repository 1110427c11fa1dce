import itertools
import json

from .allocations import frame
from .fake_http import FakeServer


class FakeNomad(FakeServer):
    def __init__(self, port=None):
        self.index, self.allocations, self.page_size = 10, {}, 2000
        self.old_paging = True  # as before Nomad 1.10.2
        self.jobs, self.evaluations, self.deployments = [], [], []
        self.hidden = set()  # the namespaces whose allocations the token may not read
        self.node_meta = {}  # by ID; only a single node's answer has it
        self.job_details = {}  # by namespace and ID; what a single job's answer gives
        self.checks = {}  # by an allocation's ID; the status of its one check
        self.nodes = [{"ID": "id-n1", "Name": "n1", "Datacenter": "dc1", "Status": "ready"}]
        self.listed = {}  # by route; the table as it was last listed, and its index then
        super().__init__(port)

    def put(self, *allocations, streamed=True):
        """Gives the first as it is stored."""
        self.index += 1
        stored = [each | {
            "ModifyIndex": self.index,
            "CreateIndex": self.allocations.get(each["ID"], {}).get("CreateIndex", self.index),
        } for each in allocations]
        self.allocations = self.allocations | {each["ID"]: each for each in stored}
        if streamed and stored[0]["Namespace"] not in self.hidden:
            self.push(frame(*stored))
        return stored[0]

    def add_job(self, name, count=1, kind="service", **group):
        """Its one group is "g"."""
        self.index += 1
        listed = {"ID": name, "Namespace": "default", "Type": kind, "SubmitTime": 1,
                  "CreateIndex": self.index, "ModifyIndex": self.index,
                  "JobModifyIndex": self.index}
        self.jobs.append(listed)
        self.job_details["default", name] = listed | {
            "TaskGroups": [{"Name": "g", "Count": count, **group}]}

    def collect(self, allocation):
        self.allocations = {key: each for key, each in self.allocations.items()
                            if key != allocation["ID"]}
        self.index += 1

    def answer(self, exchange, items, index=None, **headers):
        return exchange.reply(200, json.dumps(items).encode(), {
            "X-Nomad-Index": self.index if index is None else index,
            "X-Nomad-Knownleader": "true", **headers})

    def table(self, route):
        visible = [each for each in self.allocations.values()
                   if each["Namespace"] not in self.hidden]
        return {"/v1/allocations": visible, "/v1/nodes": self.nodes,
                "/v1/jobs": self.jobs, "/v1/evaluations": self.evaluations,
                "/v1/deployments": self.deployments}.get(route)

    def index_of(self, route):
        """Tests edit the other tables in place, and in Nomad each edit moves the table's index."""
        if route == "/v1/allocations":
            return self.index
        contents = json.dumps(self.table(route))
        before, index = self.listed.get(route, (contents, 0))
        self.listed[route] = contents, max(self.index, index + (contents != before))
        return self.listed[route][1]

    def page(self, exchange):
        """Nomad walks a table in the order of its keys, but seeks a page by comparing tokens."""
        query = exchange.query
        prefix, wanted = query.get("prefix", ""), query.get("next_token")
        if exchange.route == "/v1/jobs":
            fields = ["Namespace", "ID"]
        else:
            fields = ["ID"] if prefix or exchange.route == "/v1/nodes" else ["CreateIndex", "ID"]

        def key(item):
            return [item[field] for field in fields]

        def token(item):
            return ".".join(map(str, key(item)))

        def is_before(item):
            if fields[0] != "CreateIndex" or self.old_paging:
                return token(item) < wanted
            created, rest = wanted.split(".", 1)
            return key(item) < [int(created), rest]

        index = self.index_of(exchange.route)
        items = sorted((item for item in self.table(exchange.route)
                        if item["ID"].startswith(prefix)
                        and query.get("namespace", "*") in ("*", item.get("Namespace"))),
                       key=key, reverse=query.get("reverse") == "true")
        if wanted:
            items = list(itertools.dropwhile(is_before, items))
        size = min(self.page_size, int(query.get("per_page", len(items))))
        more = {"X-Nomad-NextToken": token(items[size])} if size < len(items) else {}
        return self.answer(exchange, items[:size], index, **more)

    def serve(self, exchange):
        if exchange.route == "/v1/event/stream":
            exchange.stream(b"{}\n")
        elif exchange.query.get("namespace") in self.hidden:
            exchange.reply(403, b"Permission denied")
        elif exchange.route == "/v1/namespaces":
            names = {"default", *(each["Namespace"] for each in [
                *self.jobs, *self.allocations.values()])} - self.hidden
            self.answer(exchange, [{"Name": name} for name in sorted(names)])
        elif self.table(exchange.route) is not None:
            self.page(exchange)
        elif exchange.route.endswith("/checks"):
            status = self.checks.get(exchange.route.split("/")[-2])
            exchange.reply(200, json.dumps(
                {"id": {"Mode": "healthiness", "Status": status}} if status else {}).encode())
        elif job := self.job_details.get(
                (exchange.query.get("namespace"), exchange.route.removeprefix("/v1/job/"))):
            self.answer(exchange, job)
        elif node := next((node for node in self.nodes
                           if exchange.route == f"/v1/node/{node['ID']}"), None):
            self.answer(exchange, node | {"Meta": self.node_meta.get(node["ID"])})
        else:
            exchange.reply(404)

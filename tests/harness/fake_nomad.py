import json

from .allocations import frame
from .fake_http import FakeServer


class FakeNomad(FakeServer):
    def __init__(self, port=None):
        self.index, self.allocations, self.page_size = 10, {}, 1000
        self.nodes = [{"ID": "id-n1", "Name": "n1", "Datacenter": "dc1", "Status": "ready"}]
        super().__init__(port)

    def put(self, *allocations, streamed=True):
        """Gives the first as it is stored."""
        self.index += 1
        stored = [each | {
            "ModifyIndex": self.index,
            "CreateIndex": self.allocations.get(each["ID"], {}).get("CreateIndex", self.index),
        } for each in allocations]
        self.allocations = self.allocations | {each["ID"]: each for each in stored}
        if streamed:
            self.push(frame(*stored))
        return stored[0]

    def collect(self, allocation):
        self.allocations = {key: each for key, each in self.allocations.items()
                            if key != allocation["ID"]}
        self.index += 1

    def answer(self, exchange, items, index=None, **headers):
        return exchange.reply(200, json.dumps(items).encode(), {
            "X-Nomad-Index": self.index if index is None else index,
            "X-Nomad-Knownleader": "true", **headers})

    def serve(self, exchange):
        if exchange.route == "/v1/event/stream":
            exchange.stream(b"{}\n")
        elif exchange.route == "/v1/allocations":
            items = [each for each in self.allocations.values()
                     if exchange.query["namespace"] in ("*", each["Namespace"])]
            first = int(exchange.query.get("next_token", 0))
            end = first + min(self.page_size, int(exchange.query["per_page"]))
            more = {"X-Nomad-NextToken": end} if end < len(items) else {}
            self.answer(exchange, items[first:end], **more)
        elif exchange.route in ("/v1/nodes", "/v1/jobs", "/v1/evaluations", "/v1/deployments"):
            self.answer(exchange, self.nodes if exchange.route == "/v1/nodes" else [])
        else:
            exchange.reply(404)

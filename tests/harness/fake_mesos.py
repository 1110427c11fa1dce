import json

from .fake_http import FakeServer


def record(event):
    body = json.dumps(event).encode()
    return b"%d\n%s" % (len(body), body)


def split_records(data):
    records = []
    while data:
        size = data.index(b"\n") + 1
        size += int(data[:size])
        records.append(data[:size])
        data = data[size:]
    return records


def subscribed(get_state):
    return record({"type": "SUBSCRIBED", "subscribed": {"get_state": get_state}})


class FakeMesos(FakeServer):
    """A master or an agent: `snapshot` opens each stream, and `pages` are served by route."""

    def __init__(self, **options):
        self.snapshot, self.pages = None, {}
        super().__init__(**options)

    def serve(self, exchange):
        route = exchange.route.removeprefix("/master")
        call = json.loads(exchange.body)["type"] if exchange.body else route
        if call == "SUBSCRIBE" and self.snapshot:
            exchange.stream(self.snapshot)
        elif call in self.pages:
            page = self.pages[call]
            page = page() if callable(page) else page
            exchange.reply(200, page if isinstance(page, bytes) else json.dumps(page).encode())
        else:
            exchange.reply(404)

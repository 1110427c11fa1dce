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


def launch(id, agent, *statuses, name="app", framework="f", **members):
    """Each status is a state and a time, and perhaps a source."""
    return {"task_id": {"value": id}, "name": name, "framework_id": {"value": framework},
            "agent_id": {"value": agent}, **members,
            "state": "TASK_" + (statuses[-1][0] if statuses else "STAGING"),
            "statuses": [{"state": f"TASK_{state}", "timestamp": at,
                          "source": "SOURCE_" + (source[0] if source else "EXECUTOR")}
                         for state, at, *source in statuses]}


def agent_record(id, **members):
    return {"agent_info": {"id": {"value": id}, "hostname": id}, **members}


def cluster_state(*tasks, agents=("good", "other", "odd"), returned=()):
    """A SUBSCRIBED record. The agents in `returned` have registered a second time."""
    again = {"reregistered_time": {"nanoseconds": 10**18}}
    return subscribed({
        "get_tasks": {"tasks": tasks},
        "get_frameworks": {"frameworks": [{"framework_info": {"id": {"value": "f"}, "name": "f"}}]},
        "get_agents": {"agents": [agent_record(id, **(again if id in returned else {}))
                                  for id in agents]}})


def event(kind, **body):
    return record({"type": kind.upper(), kind: body})


def updated(task):
    """The update that gave the task its last status."""
    status = task["statuses"][-1] | {key: task[key] for key in ("task_id", "agent_id")}
    return event("task_updated", framework_id=task["framework_id"], state=task["state"],
                 status=status)


def story(task):
    """The events of a launch, from its staging to its last status."""
    statuses = task["statuses"]
    return event("task_added", task=task | {"state": "TASK_STAGING", "statuses": []}) + b"".join(
        updated(task | {"state": each["state"], "statuses": [each]}) for each in statuses)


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

"""Grows a recorded Mesos SUBSCRIBED record to any number of running tasks."""

import json
from pathlib import Path

from stories import compact, read_archive

APPS = 100
AGENTS = 50


def write_subscribed(path: Path, count: int) -> None:
    length, rest = read_archive("mesos.tar.xz")["lifecycle/subscribe-late.recordio"].split(b"\n", 1)
    record = json.loads(rest[:int(length)])
    state = record["subscribed"]["get_state"]
    task = next(task for task in state["get_tasks"]["tasks"] if task["name"] == "web")
    agent_id = task["agent_id"]["value"]
    agent = next(agent for agent in state["get_agents"]["agents"]
                 if agent["agent_info"]["id"]["value"] == agent_id)

    agents = [json.loads(compact(agent).replace(agent_id, f"{agent_id}{n}")) for n in range(AGENTS)]
    for n, copy in enumerate(agents):
        copy["agent_info"]["hostname"] = f"agent-{n}"
    state["get_agents"] = {"agents": agents}
    state["get_tasks"] = {"tasks": ["@TASKS@"]}
    head, tail = compact(record).encode().split(b'"@TASKS@"')

    template = (compact(task | {"name": "app-%(app)d"})
                .replace(task["task_id"]["value"], "app-%(app)d.%(n)d")
                .replace(agent_id, agent_id + "%(agent)d"))
    tasks = b",".join((template % {"n": n, "app": n % APPS, "agent": n // APPS % AGENTS}).encode()
                      for n in range(count))
    with path.open("wb") as out:
        out.writelines([b"%d\n" % (len(head) + len(tasks) + len(tail)), head, tasks, tail])

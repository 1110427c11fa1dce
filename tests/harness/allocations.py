"""Made-up allocations, in the shape that Nomad's structs give them."""
import json
import time
import uuid

STARTED = {"Type": "Started"}
RESTARTING = {"Type": "Restarting"}
GIVEN_UP = {"Type": "Not Restarting", "FailsTask": True}


def exited(code=0, signal=0, oom=False):
    return {"Type": "Terminated", "DisplayMessage": f"Exit Code: {code}", "Details": {
        "exit_code": str(code), "signal": str(signal), "oom_killed": str(oom).lower()}}


HISTORIES = {
    "pending": [],
    "running": [STARTED],
    "complete": [STARTED, exited()],
    "failed": [STARTED, exited(1), GIVEN_UP],
}


def allocation(job="web", status="complete", events=None, node="n1", task="t", **members):
    now = time.time_ns()
    made = {"ID": str(uuid.uuid4()), "Namespace": "default", "JobID": job, "TaskGroup": "g",
            "NodeID": f"id-{node}", "NodeName": node, "CreateIndex": 1, "ModifyIndex": 1,
            "CreateTime": now, "DesiredStatus": "run",
            "AllocatedResources": {"Tasks": {task: {
                "Cpu": {"CpuShares": 500}, "Memory": {"MemoryMB": 64}}}}, **members}
    return advance(made, status, events)


def advance(known, status, events=None):
    events = [{"Type": "Received"}, *(HISTORIES[status] if events is None else events)]
    events = [{"Time": known["CreateTime"] + i * 10**6, **event} for i, event in enumerate(events)]
    state = {"State": status if status in ("pending", "running") else "dead",
             "Failed": status == "failed", "Events": events[-10:],
             "Restarts": sum(event["Type"] == "Restarting" for event in events)}
    return known | {"ClientStatus": status, "ModifyTime": events[-1]["Time"],
                    "TaskStates": {task: state for task in known["AllocatedResources"]["Tasks"]}}


def frame(*allocations):
    events = [{"Topic": "Allocation", "Payload": {"Allocation": each}} for each in allocations]
    return json.dumps({"Index": allocations[0]["ModifyIndex"], "Events": events}).encode() + b"\n"


def save_list(path, allocations):
    path.write_text(json.dumps(list(allocations)))
    return path

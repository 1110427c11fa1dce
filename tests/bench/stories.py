"""Turns recorded Nomad allocations into the templates that the load generator fills in.

A story is every update of one real allocation, with holes such as @ID@ for its identity.
"""

import json
import re
import tarfile
import time
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

DATA = Path(__file__).resolve().parents[1] / "data"
VERSION = "1.11.3"
COUNTERS = ("start", "restart", "complete", "failed", "lost")

# How many jobs in fifty follow each recorded scenario.
MIXED = {
    "service_stop": 15, "batch_ok": 14, "system_job": 3, "inplace_update": 3,
    "batch_retry_ok": 3, "batch_fail_restarts": 2, "sibling_failed": 2, "alloc_restart": 1,
    "lifecycle_tasks": 1, "crash_loop": 1, "missing_binary": 1, "template_failure": 1,
    "stop_while_pending": 1, "disconnect_expires": 1, "odd_names": 1,
}
SEVERAL_TASKS = ("sibling_failed", "alloc_restart", "lifecycle_tasks", "stop_while_pending")
MIXES = {
    "mixed": MIXED,
    "one-task": {name: share for name, share in MIXED.items() if name not in SEVERAL_TASKS},
    "running": {"service_stop": 1},
    "services": {"service_stop": 48, "crash_loop": 1, "missing_binary": 1},
    "failing": {"crash_loop": 1},
    "short": {"system_gc": 1},
}

Object = dict[str, Any]


def read_archive(name: str) -> dict[str, bytes]:
    files = {}
    with tarfile.open(DATA / name) as archive:
        for member in archive:
            content = archive.extractfile(member)
            if content:
                files[member.name.removeprefix("./")] = content.read()
    return files


def compact(value: Any) -> str:
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)


def shift_times(text: str, seconds: int) -> str:
    def shift_date(match: re.Match[str]) -> str:
        return (datetime.fromisoformat(match[0]) + timedelta(seconds=seconds)).isoformat()

    text = re.sub(r'(?<=Time":)\d{19}', lambda match: str(int(match[0]) + seconds * 10**9), text)
    return re.sub(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d", shift_date, text)


def as_template(value: Object, shift: int = 0) -> str:
    return shift_times(re.sub(r'"(@[A-Z]+_INDEX@|@COUNT@)"', r"\1", compact(value)), shift)


def make_step(event: Object, listed: Object, shift: int) -> Object:
    allocation = event["Payload"]["Allocation"] | {
        "ID": "@ID@", "JobID": "@JOB@", "Name": "@JOB@.g[0]", "Namespace": "@NAMESPACE@",
        "NodeID": "@NODE_ID@", "NodeName": "@NODE@",
        "CreateIndex": "@CREATE_INDEX@", "ModifyIndex": "@MODIFY_INDEX@",
    }
    event = event | {
        "Key": "@ID@", "Namespace": "@NAMESPACE@", "Index": "@MODIFY_INDEX@",
        "FilterKeys": ["@JOB@", *event["FilterKeys"][1:]], "Payload": {"Allocation": allocation},
    }
    blank = {"TaskStates": None, "ClientDescription": "", "DesiredDescription": ""}
    stub = {key: allocation.get(key, blank.get(key, value)) for key, value in listed.items()}
    return {
        "event": as_template(event, shift),
        "stub": as_template({"AllocatedResources": allocation["AllocatedResources"]} | stub, shift),
        "slim": as_template(stub | {"TaskStates": None}, shift),
    }


def has_started(allocation: Object) -> bool:
    return any(task["StartedAt"] for task in allocation.get("TaskStates", {}).values())


def make_story(files: dict[str, bytes], scenario: str) -> Object:
    folder = f"{VERSION}/{scenario}/"
    frames = [json.loads(line) for line in files[folder + "events.ndjson"].splitlines()]
    events = [event for frame in frames for event in frame.get("Events", [])]
    states = [event["Payload"]["Allocation"] for event in events]
    listing = files.get(folder + "allocations.before.json") or files[folder + "allocations.json"]
    listed = json.loads(listing)[0]
    tasks = json.loads(files[folder + "expected.json"])["tasks"]
    shift = int(time.time()) - states[-1]["ModifyTime"] // 10**9
    running = [i for i, state in enumerate(states) if state["ClientStatus"] == "running"]
    stays_up = listed["JobType"] != "batch" and states[-1]["ClientStatus"] == "complete"
    return {
        "steps": [make_step(event, listed, shift) for event in events],
        "startStep": next((i for i, state in enumerate(states) if has_started(state)), -1),
        "restStep": running[0] if stays_up and running else len(states) - 1,
        "tasks": len(tasks),
        "totals": {f"task.{name}": sum(task["expected"][name] for task in tasks)
                   for name in COUNTERS},
    }


def make_service(files: dict[str, bytes]) -> Object:
    """The templates of a service job: as it is read alone, and as it is listed."""
    stream = files[f"{VERSION}/_cluster_plain/events-node-job.ndjson"]
    jobs = (event["Payload"]["Job"] for line in stream.splitlines()
            for event in json.loads(line).get("Events", []) if event["Topic"] == "Job")
    job = next(job for job in jobs if job["Type"] == "service")
    job |= {"ID": "@JOB@", "Name": "@JOB@", "Namespace": "@NAMESPACE@", "Status": "running"}
    job["TaskGroups"][0]["Count"] = "@COUNT@"
    stub = {key: value for key, value in job.items() if key != "TaskGroups"}
    return {"job": as_template(job),
            "jobStub": as_template(stub | {"Periodic": False, "ParameterizedJob": False})}


def write_libraries(folder: Path) -> None:
    """Writes MIX.json for each mix."""
    files = read_archive("nomad.tar.xz")
    node = json.loads(files[f"{VERSION}/_cluster_plain/nodes.json"])[0]
    for mix, shares in MIXES.items():
        library = {
            "stories": [make_story(files, name) | {"share": shares[name]} for name in shares],
            "node": as_template(node | {"ID": "@NODE_ID@", "Name": "@NODE@"}),
            "stats": re.sub(r'(?<="Timestamp":)\d+', "@NOW@",
                            files[f"{VERSION}/service_stop/alloc-stats.json"].decode()),
        }
        text = json.dumps(library)
        if mix == "services":
            # The failures were recorded from batch jobs.
            text = json.dumps(library | make_service(files)).replace(
                r'\"JobType\":\"batch\"', r'\"JobType\":\"service\"')
        (folder / f"{mix}.json").write_text(text)

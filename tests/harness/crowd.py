"""Fills a real Nomad with thousands of allocations that cost no processes."""
from .support import wait_for

# Nomad checks each placement against all that the node has, so one crowded node would be slow.
PER_NODE = 700


def on_node(name):
    return [{"LTarget": "${node.unique.name}", "Operand": "=", "RTarget": name}]


def place_unstarted(nomad, name, count):
    """Uses new clients that are dead. The servers will not miss them for ten minutes."""
    firsts = range(0, count, PER_NODE)
    nomad.add_clients(len(firsts), "memory_total_mb = 100000")
    for first, client in zip(firsts, reversed(nomad.clients)):
        client.kill()
        job, size = f"{name}-{first}", min(PER_NODE, count - first)
        nomad.run(job, count=size, Constraints=on_node(client.name))
        wait_for(lambda: nomad.call("GET", f"/v1/job/{job}/summary")["Summary"]["main"]["Starting"],
                 size, 120)


def raise_index(nomad, least):
    index = 0
    while index < least:
        index = nomad.call("PUT", "/v1/var/filler", {"Items": {"after": str(index)}})["ModifyIndex"]

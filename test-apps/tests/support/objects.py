"""Rules and scripts for the `objects` probe, and what it prints."""

import json

MIB = 1 << 20


def rule(name, place, **keys):
    return {"name": name, "function": f"make_{name}", "place": place, **keys}


def shown(result):
    """What each `show` step printed: {object: {node: MiB}}. A file's pages have the node "none"."""
    lines = [json.loads(line) for line in result.expect(0).stdout.splitlines() if line.startswith("{")]
    return [
        {
            name: {int(node) if node.isdigit() else node: size / MIB for node, size in nodes.items()}
            for name, nodes in line.items()
        }
        for line in lines
    ]


def status_to(path, memplace):
    """A step that saves the probe's own status."""
    return f"run:{memplace} status $PPID --format json >{path}"

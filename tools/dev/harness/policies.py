"""Writes policy files and reads summaries."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

Keys = Mapping[str, object]

# The hardest case for replication: it takes written data too, and steers threads even on a machine with one node.
REPLICATE_ALL: Keys = {"min_size": "32 KiB", "place": "replicate", "copies": 2}
# The rule of --auto, with the CPUs of a machine with one node dealt out as if it had two.
PRETEND_AUTO: Keys = {"name": "auto", "source": "any", "place": "auto", "copies": 2}


def write_policy(path: Path | str, *rules: Keys, options: Keys | None = None, tiers: Keys | None = None) -> Path:
    """Returns the file's absolute path. JSON spells strings, numbers, booleans and lists as TOML does."""
    sections = [("[options]", options), ("[tiers]", tiers), *(("[[rule]]", rule) for rule in rules)]
    lines = ["version = 1"]
    for header, keys in sections:
        if keys:
            lines += ["", header, *(f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in keys.items())]
    Path(path).write_text("\n".join(lines) + "\n")
    return Path(path).resolve()


def read_rules(summary: Path | str) -> list[dict[str, Any]]:
    rules: list[dict[str, Any]] = json.loads(Path(summary).read_text())["rules"]
    return rules


def rules_so_far(summary: Path | str) -> list[dict[str, Any]]:
    """Of a run that is under way. Its summary is missing before the start, and for a moment after each exec."""
    try:
        return read_rules(summary)
    except FileNotFoundError:
        return []


def read_blocks(summary: Path | str) -> list[int]:
    """How many blocks each rule took."""
    return [rule["blocks"] for rule in read_rules(summary)]

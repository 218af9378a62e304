"""Reads what `memplace report` and `memplace advise` write."""

import json
from pathlib import Path

import tomllib

from support.needs import app, require_program
from support.process import memplace, run


def report(directory="profile"):
    return json.loads(memplace("report", directory, "--format", "json").stdout)


def sites_of(function, found):
    return [site for site in found["sites"] if site["function"] == function]


def main_site(function, found):
    """The function's site with the most bytes."""
    return max(sites_of(function, found), key=lambda site: site["bytes"])


def advise(*options):
    """Turns profile/ into policy.toml, and returns its rules."""
    memplace("advise", "profile", "-o", "policy.toml", *options)
    return tomllib.loads(Path("policy.toml").read_text()).get("rule", [])


def machine_file(nodes):
    """Describes a machine with that many sockets."""
    lstopo = require_program("lstopo-no-graphics", "hwloc-nox")
    run([lstopo, "--force", "--input", f"package:{nodes} [numa(memory=64GB)] core:2 pu:1", "machine.xml"])
    return "machine.xml"


# Markup, quotes, a comma, the start of a formula, and wildcards. With a lambda in them, a name keeps its brackets.
AWKWARD_NAME = "=A1*2,\"a\",'b'</script><img/src=x/onerror=fail//{lambda}>&amp;*\\"


def awkward_program():
    """known_heap, with AWKWARD_NAME for the function that allocates in each step."""
    run(["objcopy", f"--redefine-sym=_ZN5known4stepEv={AWKWARD_NAME}", app("known_heap"), "awkward"])
    return "./awkward"


def places_of(rules):
    """The place of each function that a rule names."""
    listed = ((rule.get("function", []), rule["place"]) for rule in rules)
    return {name: place for names, place in listed for name in ([names] if isinstance(names, str) else names)}

"""Reads what `memplace report` and `memplace advise` write."""

import json
from pathlib import Path

import tomllib

from support.process import memplace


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

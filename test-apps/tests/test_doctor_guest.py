"""`memplace doctor` on a real kernel with two sockets and a slow tier."""

import json

import pytest

from harness.paths import MEMPLACE
from support.guest import run_in_guest


def test_the_doctor_tries_every_node_and_times_what_it_names(tmp_path):
    command = [MEMPLACE, "doctor", "--measure", "--format", "json"]
    results = run_in_guest({"doctor": command}, tmp_path, shape="tiered")
    found = json.loads(results["doctor"].expect(0).stdout)
    checks = {check["name"]: check for check in found["checks"]}
    for name in ("binding", "moving pages"):
        assert checks[name]["result"] == "works" and checks[name]["found"].endswith("nodes 0-3")
    layouts = found["measured"]["layouts"]
    assert {layout["name"]: layout["local_share"] for layout in layouts} == pytest.approx(
        {"local": 1, "remote": 0, "one node": 0.5, "interleaved": 0.5, "replicated": 1, "pm": 1}, abs=0.05
    )
    assert all(layout["latency_ns"] > 0 and layout["bytes_per_second"] > 0 for layout in layouts)

"""`memplace status` shows any process. test_tiers.py has its spaces, and test_verdict_guest.py several nodes."""

import contextlib
import json
import re
import shlex
import sys
import time

import pytest

from harness.commands import placed, with_variables
from harness.paths import MEMPLACE
from harness.policies import rules_so_far, write_policy
from support.needs import app, require_numa, require_two_cpus
from support.objects import MIB, rule
from support.process import finish, memplace, start, stop

HOLD_EACH_SOURCE = """
import mmap, sys
MIB = 1 << 20
private = mmap.mmap(-1, 64 * MIB, flags=mmap.MAP_PRIVATE)
shared = mmap.mmap(-1, 24 * MIB)
with open("a file", "w+b") as file:
    file.truncate(12 * MIB)
    mapped = mmap.mmap(file.fileno(), 0)
for memory in (private, shared, mapped):
    memory[::4096] = b"x" * (len(memory) // 4096)
heap = [b"x" * 50_000 + bytes(n) for n in range(400)]
print("ready", flush=True)
sys.stdin.read()
"""
WAIT = "run:echo ready; cat"


@contextlib.contextmanager
def running(command, ready=1):
    require_numa()
    process = start(command)
    try:
        for _ in range(ready):
            assert process.stdout.readline() == "ready\n"
        yield process
    finally:
        finish(process)


def status_of(process):
    return json.loads(memplace("status", process.pid, "--format", "json").stdout)["processes"]


def mebibytes(process, source):
    return sum(process["sources"].get(source, {"bytes_by_node": {}})["bytes_by_node"].values()) / MIB


def test_a_plain_process_by_source():
    with running([sys.executable, "-c", HOLD_EACH_SOURCE]) as python:
        [found], text = status_of(python), memplace("status", python.pid).stdout
        with open(f"/proc/{python.pid}/smaps_rollup") as totals:
            resident = int(re.search(r"Rss: +(\d+)", totals.read())[1]) * 1024
    for source, least in {"mmap": 64, "shared": 24, "file": 12, "heap": 19, "static": 0.1, "code": 1}.items():
        assert least <= mebibytes(found, source) < least + 10, source
    assert sum(found["bytes_by_tier"].values()) == sum(found["bytes_by_node"].values())
    assert sum(found["bytes_by_node"].values()) == pytest.approx(resident, rel=0.01)
    assert re.search(r"node +tier +share +total +heap +static +mmap +shared +file", text) and "24.0 MiB" in text
    assert found["rules"] == [] and "rule" not in text


def test_the_ranks_of_a_plain_launcher():
    ranks = [with_variables({"PMI_RANK": rank}, [app("objects"), "new:a:64", WAIT]) for rank in (1, 0)]
    script = "exec 3<&0; " + " ".join(f"{shlex.join(rank)} <&3 &" for rank in ranks) + " wait"
    with running(["sh", "-c", script], ready=2) as launcher:
        found = [(process["name"], process["rank"]) for process in status_of(launcher)]
    assert found == [("sh", None), ("objects", 0), ("objects", 1)]


def test_placed_blocks_are_heap_and_a_copy_counts_once():
    policy = write_policy("policy.toml", rule("a", "replicate"), rule("b", "pool"))
    with running(placed([app("objects"), "new:a:16", "new:b:8", WAIT], policy)) as program:
        deadline = time.monotonic() + 60
        while (found := status_of(program)[0])["rules"][0]["replicated_bytes"] < 16 * MIB:
            assert time.monotonic() < deadline
            time.sleep(0.1)
    assert mebibytes(found, "replicas") == pytest.approx(16, abs=0.5)
    assert mebibytes(found, "heap") == pytest.approx(8, abs=2.5)


def test_the_decisions_of_auto_show_during_the_run_and_in_its_verdict():
    require_two_cpus()
    policy = write_policy("policy.toml", {"name": "all", "place": "auto", "copies": 2})
    command = placed([app("known_placement"), "serial_fill", 120], policy, summary="summary.json")
    program = start(command, env={"OMP_NUM_THREADS": 2, "OMP_PROC_BIND": "true"})
    try:
        while not any(rule["decisions"] for rule in rules_so_far("summary.json")):
            assert program.poll() is None
            time.sleep(0.1)
        [decision, *_], text = status_of(program)[0]["decisions"], memplace("status", program.pid).stdout
    finally:
        stop(program)
        finish(program)
    assert decision["object"] == "make_first" and decision["why"] in text
    verdict = memplace("report", "summary.json").stdout
    assert re.search(r"^all +auto +ok ", verdict, re.MULTILINE)
    assert re.search(r"^- (Left|Chose \w+ for) make_first \(16\.0 MiB\)", verdict, re.MULTILINE)


def test_watch_follows_a_process_until_it_ends():
    with running([app("objects"), "run:echo ready; read line", "new:a:32", WAIT]) as program:
        watcher = start([MEMPLACE, "status", program.pid, "--watch", "--interval", "20ms", "--format", "json"])

        def look():
            return mebibytes(json.loads(watcher.stdout.readline())["processes"][0], "mmap")

        assert look() < 8
        print(file=program.stdin, flush=True)
        assert any(look() >= 32 for _ in range(3000))
    finish(watcher).expect(0)


@pytest.mark.parametrize(
    ("options", "cause"), [(["--interval", "1s"], "is for --watch"), (["--watch", "--interval", "1ms"], "at least")]
)
def test_bad_options(options, cause):
    assert cause in memplace("status", 1, *options, status=2).messages[0]

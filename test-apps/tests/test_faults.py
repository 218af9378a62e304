"""When a system call of ours fails, the program goes on unharmed, or stops before main with a reason."""

import errno
import json
import os
import re
import shutil
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from tempfile import mkdtemp

import pytest

from harness.commands import preloaded
from harness.policies import write_policy
from support.needs import app
from support.process import memplace, run

ITERATIONS = {"iteration": "step"}
TABLE = {"function": "make_table"}
POLICIES = {
    "places": (
        [TABLE | {"place": "interleave", "lock": True}, {"min_size": "1M", "place": "local"}, {"place": "pool"}],
        {},
    ),
    "budgets": (
        [TABLE | {"place": "dram", "budget": "2M", "spill": "pm"}, {"lifetime": "short", "place": "dram"}],
        ITERATIONS | {"dram_budget": "8M", "pm_directory": ".", "rest": "local"},
    ),
    "migration": ([TABLE | {"place": "migrate", "nodes": "dram", "budget": "4M"}], ITERATIONS),
    "replicas": ([TABLE | {"place": "replicate", "copies": 2, "seal_at": 1}], ITERATIONS),
}
SCENARIOS = [*POLICIES, "profile"]
# The kernel has no error for these.
INFALLIBLE = {"exit_group", "geteuid", "getpid", "getppid", "gettid", "sched_yield"}
FOR_EVER = 1 << 60


@cache
def call_names():
    macros = run(["cc", "-E", "-dM", "-include", "sys/syscall.h", "-"]).stdout
    return {int(number): name for name, number in re.findall(r"#define __NR(?:3264)?_(\w+) (\d+)", macros)}


def attempt(scenario, fault=""):
    """Returns the result, its folder, and the calls that were failed, or without a fault all calls."""
    folder = Path(mkdtemp(dir=Path.cwd()))
    (folder / "log").touch()
    variables = {"FAULT": fault, "FAULT_LOG": folder / "log"}
    if scenario == "profile":
        variables |= {"MEMPLACE_PROFILE": "profile", "MEMPLACE_ACCESS": 1, "MEMPLACE_ITERATION": "step"}
    else:
        rules, options = POLICIES[scenario]
        policy = write_policy(folder / "policy.toml", *rules, options=options)
        variables |= {"MEMPLACE_POLICY": policy, "MEMPLACE_SUMMARY": "summary.json"}
    program = [app("whole_life"), 15 if scenario == "replicas" else 4]  # sealing takes a while
    result = run(preloaded(program, [app("libmemplace-faulty.so")], **variables), status=None, cwd=folder)
    return result, folder, Counter(map(int, (folder / "log").read_text().split()))


def harm_done(scenario, result, folder, can_speak=True):
    if (result.status, result.stdout) == (125, ""):
        return "it stopped without a reason" if can_speak and not result.messages else None
    if (result.status, result.stdout) != (0, "main\ndone\n"):
        return f"status {result.status} after {result.stdout!r}: {result.stderr[-300:]}"
    if list(folder.glob("*.tmp")):
        return "a draft is left"
    if scenario == "profile":
        did_its_work = memplace("report", folder / "profile", "--format", "folded", status=None).status == 0
    else:
        summary = folder / "summary.json"
        did_its_work = summary.exists() and json.loads(summary.read_text())["rules"][0]["blocks"] > 0
    return None if did_its_work or result.messages or not can_speak else "it did nothing, and did not say so"


def fail_once(scenario, number, first, last):
    """Returns the harm, if any, and the calls that were failed."""
    name = call_names()[number]
    error = errno.EPERM if last == FOR_EVER else errno.ENOMEM
    result, folder, hits = attempt(scenario, f"{number} {first} {last} {error}")
    # A message is written only if fstat finds the standard error that it found at the start.
    can_speak = name != "write" and (name != "fstat" or first == 1)
    if harm := harm_done(scenario, result, folder, can_speak):
        return f"{name}, calls {first} to {last}, in {folder}: {harm}", hits
    shutil.rmtree(folder)
    return None, hits


def fail_in_turn(scenario, turns):
    """`turns` gives the first and last use to fail, from a call's name and the number of times that it is made."""
    result, folder, calls = attempt(scenario)
    assert result.status == 0 and harm_done(scenario, result, folder) is None, result.stderr
    faults = [
        (number, *turn)
        for number, count in sorted(calls.items())
        if call_names()[number] not in INFALLIBLE
        for turn in turns(call_names()[number], count)
    ]
    with ThreadPoolExecutor(2 * len(os.sched_getaffinity(0))) as pool:  # a run sleeps for half of its time
        outcomes = list(pool.map(lambda fault: fail_once(scenario, *fault), faults))
    print(f"{scenario}: {len(faults)} runs, of which {sum(bool(hits) for _, hits in outcomes)} met their fault")
    harms = [harm for harm, _ in outcomes if harm]
    assert not harms, "\n".join(harms)
    assert len({number for _, hits in outcomes for number in hits}) > 15


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_each_call_is_refused(scenario):
    fail_in_turn(scenario, lambda name, count: [(1, FOR_EVER)])

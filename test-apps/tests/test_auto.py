"""`memplace run --auto` on the host. With `copies = 2` its two CPUs pass for two nodes, so that all of it runs."""

import re
import sys
from pathlib import Path

import pytest
import tomllib

from harness.commands import placed, with_variables
from harness.lookups import lookups
from harness.policies import PRETEND_AUTO, read_rules, rules_so_far, write_policy
from harness.tables import eventually, on_one_node
from support.following import places_decided
from support.hazards import HAZARDS, SIGNAL_HAZARDS
from support.modes import behaviour
from support.needs import app, require_numa, require_program, require_two_cpus
from support.process import memplace, run, start, stop
from support.reports import machine_file
from support.steering import on_x86_64

TWO_THREADS = {"OMP_NUM_THREADS": 2, "OMP_PROC_BIND": "spread", "OMP_WAIT_POLICY": "passive"}


def pretending(command, **flags):
    require_two_cpus()
    require_numa()
    return placed(command, write_policy("policy.toml", PRETEND_AUTO), summary="summary.json", **flags)


def require_one_node():
    if len(list(Path("/sys/devices/system/node").glob("node[0-9]*"))) > 1:
        pytest.skip("needs a machine with one node")


def auto_rule():
    return (rules_so_far("summary.json") or [{"decisions": []}])[-1]


def test_with_one_node_it_is_the_built_in_policy(way):
    require_one_node()
    result = run(placed([app("churn")], auto=True, summary="summary.json", learned="learned.toml", way=way))
    run(placed([app("churn")], summary="built-in.json"))
    [ours], [built_in] = read_rules("summary.json"), read_rules("built-in.json")
    assert result.messages == [] and ours["blocks"] > 0
    assert all(ours[key] == built_in[key] for key in ("name", "effective", "blocks", "bytes"))
    assert [rule["place"] for rule in tomllib.loads(Path("learned.toml").read_text())["rule"]] == ["pool"]


def test_the_users_rules_come_first():
    policy = write_policy("policy.toml", {"min_size": "32 KiB", "place": "local"})
    result = run(placed([app("churn")], policy, auto=True, summary="summary.json", learned="learned.toml"))
    mine, last = read_rules("summary.json")
    assert mine["blocks"] > 0 and last["requested"] in ("auto", "pool")
    assert result.messages == []
    assert [rule["place"] for rule in tomllib.loads(Path("learned.toml").read_text())["rule"]] == ["local", "pool"]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [(["--learned", "learned.toml"], "add that flag"), (["--auto", "--learned", "no/learned.toml"], "cannot write")],
)
def test_a_policy_that_cannot_be_learned_stops_the_run_at_once(flags, cause):
    result = memplace("run", *flags, "--", "echo", "ran", status=125)
    assert result.stdout == "" and cause in result.stderr


def test_check_shows_that_it_starts_in_hbm():
    machine = machine_file(2)
    policy = write_policy("policy.toml", {"place": "auto"}, tiers={"hbm": [1], "dram": [0]})
    assert "auto on node 1, then on node 0" in memplace("check", policy, "--machine", machine).stdout


@on_x86_64
def test_a_shared_table_is_replicated_and_the_next_run_starts_so():
    endless = with_variables(TWO_THREADS, lookups("hash", "small", 10**6))
    process = start(pretending(endless, learned="learned.toml"))
    try:
        rule = eventually(lambda: (rule := auto_rule()).get("replicas", {}).get("steered_loads") and rule)
        status = memplace("status", process.pid).stdout
    finally:
        stop(process)
    decision = next(decision for decision in rule["decisions"] if decision["place"] == "replicate")
    assert decision["object"].startswith("xs::") and decision["seconds"] > 0
    assert re.search(r"only read it \(\d+ samples from 2 nodes", decision["why"])
    assert decision["object"] in status

    assert decision["why"] in Path("learned.toml").read_text()
    short = with_variables(TWO_THREADS, lookups("hash", "small", 1))
    assert run(placed(short, Path("learned.toml"), summary="next.json")).stdout == run(short).stdout
    assert any(
        rule["requested"] == "replicate" and rule["bytes"] >= decision["bytes"] / 2 for rule in read_rules("next.json")
    )


@on_x86_64
def test_all_of_a_table_is_sealed_though_its_end_has_a_chunk_to_itself():
    process = start(pretending(with_variables(TWO_THREADS, [app("known_placement"), "table", 600])))
    try:
        eventually(lambda: auto_rule().get("replicas", {}).get("sealed_bytes", 0) > 16 << 20)
    finally:
        stop(process)


@on_x86_64
def test_a_table_is_not_copied_for_code_that_cannot_be_steered():
    process = start(pretending(with_variables(TWO_THREADS, [app("known_placement"), "table_read_by_libc", 600])))
    try:
        eventually(lambda: any("cannot be steered" in decision["why"] for decision in auto_rule()["decisions"]))
    finally:
        stop(process)
    assert "replicate" not in places_decided(auto_rule()) and auto_rule()["replicas"]["sealed_bytes"] == 0


@on_x86_64
def test_it_is_silent_about_a_mapping_that_it_has_not_tried_to_copy():
    script = (
        "import mmap; file = open('data', 'w+b'); file.truncate(8 << 20); mmap.mmap(file.fileno(), 0, mmap.MAP_PRIVATE)"
    )
    assert run(pretending([sys.executable, "-c", script])).messages == []
    assert auto_rule()["reason"] is None and auto_rule()["bytes"] >= 8 << 20


@on_x86_64
def test_ranks_come_to_share_a_table():
    require_numa()
    command = [*on_one_node(), *placed([app("known_placement"), "table", 600], auto=True, summary="rank.%r.json")]
    ranks = [start(command, env={"OMP_NUM_THREADS": 1, "PMI_RANK": rank, "PMI_LOCAL_SIZE": 2}) for rank in (0, 1)]

    def saved_mib():
        return sum(read_rules(file)[0]["replicas"]["saved_bytes"] for file in Path().glob("rank.?.json")) >> 20

    try:
        eventually(lambda: saved_mib() >= 15)
    finally:
        for rank in ranks:
            stop(rank)


def sealed_mib():
    return auto_rule().get("replicas", {}).get("sealed_bytes", 0) >> 20


@on_x86_64
@pytest.mark.parametrize("row_kib", [8, 64])
def test_a_table_of_many_rows_is_replicated_without_the_buffers_of_libc(row_kib):
    command = with_variables(TWO_THREADS, [app("changing_table"), row_kib])
    process = start(pretending(command, learned="learned.toml"))
    try:
        eventually(lambda: sealed_mib() >= 14 and auto_rule()["replicas"]["steered_loads"])
        assert process.communicate("", timeout=60) == ("no write was lost\n", "")
    finally:
        stop(process)
    run(placed(command, Path("learned.toml"), summary="next.json"), stdin="")
    assert any(rule["requested"] == "replicate" and rule["bytes"] >= 15 << 20 for rule in read_rules("next.json"))


@on_x86_64
def test_later_blocks_of_a_replicated_site_need_no_samples():
    process = start(pretending(with_variables(TWO_THREADS, [app("changing_table"), 4096])))
    try:
        eventually(lambda: sealed_mib() >= 15)
        print("grow", file=process.stdin, flush=True)
        eventually(lambda: sealed_mib() >= 30)
    finally:
        stop(process)


@on_x86_64
@pytest.mark.parametrize("row_kib", [16, 16384])
def test_copies_are_given_up_when_the_table_starts_to_be_written(row_kib):
    process = start(pretending(with_variables(TWO_THREADS, [app("changing_table"), row_kib])))
    try:
        eventually(lambda: places_decided(auto_rule()) == ["replicate"] and auto_rule()["replicas"]["sealed_bytes"])
        print("write", file=process.stdin, flush=True)
        eventually(lambda: places_decided(auto_rule()) == ["replicate", "interleave"])
        eventually(lambda: "memplace-replica" not in Path(f"/proc/{process.pid}/maps").read_text())
        assert process.communicate("", timeout=60) == ("no write was lost\n", "")
    finally:
        stop(process)


@on_x86_64
def test_it_says_when_it_cannot_sample():
    command = pretending([app("churn")])
    message = run([require_program("strace"), "-f", "-o", "/dev/null", "-e", "none", *command]).messages[0]
    assert "the threads cannot be followed" in message


@on_x86_64
def test_a_debugger_runs_its_program_to_the_end():
    """gdb opens each library that its program loads, and the preload loads some from memory."""
    command = [require_program("gdb"), "-nx", "-batch", "-ex", "run", app("churn")]
    result = run(pretending(command), env={"DEBUGINFOD_URLS": ""}, timeout=120)
    assert "exited normally" in result.stdout
    assert any("as under a debugger" in message for message in result.messages)


@on_x86_64
def test_a_program_with_one_thread_gets_no_helper():
    command = placed(["grep", "Threads", "/proc/self/status"], write_policy("policy.toml", PRETEND_AUTO))
    assert run(command).stdout.split() == ["Threads:", "1"]


@on_x86_64
@pytest.mark.parametrize("name", [*HAZARDS, *SIGNAL_HAZARDS])
def test_hazard(name):
    hazard = (HAZARDS | SIGNAL_HAZARDS)[name]
    Path("plain").mkdir()
    result = run(hazard.limited(pretending(hazard.command)), status=hazard.status)
    assert behaviour(result) == behaviour(run(hazard.limited(hazard.command), status=hazard.status, cwd="plain"))
    assert auto_rule()["effective"] == "auto"

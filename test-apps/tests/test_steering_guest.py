"""Threads on both sockets read their own node's copy, as seen from outside by ptrace and move_pages."""

import pytest

from harness.commands import placed, with_variables
from harness.locality import Job, command_for, outcomes_in
from harness.lookups import METHODS, TABLES, lookups
from harness.policies import read_rules, write_policy
from support.guest import run_in_guest
from support.needs import app
from support.process import run
from support.steering import ONE_ON_EACH_SOCKET, on_x86_64

pytestmark = on_x86_64

BATCHES = {"nuclide": 20, "unionized": 30, "hash": 30, "multipole": 8}
SETTLING = 15  # seconds of each thread: stepping is some twenty times slower in an emulator
READS = 400


def endless(method, policy, **keys):
    command = with_variables(ONE_ON_EACH_SOCKET, placed(lookups(method, "tiny", 10**6), policy))
    return Job(str(app("watch-reads")), command, "xs-lookup", threads=2, placed_only=True, finish=False, **keys)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("guest")


@pytest.fixture(scope="module")
def results(folder):
    replicate = write_policy(folder / "replicate.toml", TABLES | {"place": "replicate"})
    bind = write_policy(folder / "bind.toml", TABLES | {"place": "bind", "nodes": [0]})
    jobs = {method: endless(method, replicate, settle=SETTLING, reads=READS) for method in METHODS}
    jobs["one copy"] = endless("hash", bind, settle=0.1, reads=30)
    commands = {"watch": command_for(list(jobs.values()), folder / "jobs.json")}
    for method in METHODS:
        whole = placed(lookups(method, "tiny", BATCHES[method]), replicate, summary=folder / f"{method}.json")
        commands[method] = with_variables(ONE_ON_EACH_SOCKET, whole)
    results = run_in_guest(commands, folder, timeout=1500)
    return results | {"watch": dict(zip(jobs, outcomes_in(results["watch"].expect(0).stdout), strict=True))}


@pytest.mark.parametrize("method", METHODS)
def test_table_reads_are_local(results, method):
    outcome = results["watch"][method]
    print(outcome)
    assert min(outcome.by_node.get(node, 0) for node in "01") >= READS
    assert outcome.share >= 0.99


@pytest.mark.parametrize("method", METHODS)
def test_the_checksum_is_that_of_a_plain_run(results, folder, method):
    assert results[method].expect(0).stdout == run(lookups(method, "tiny", BATCHES[method])).stdout
    assert read_rules(folder / f"{method}.json")[0]["replicas"]["steered_share"] > 0


def test_the_watcher_sees_remote_reads(results):
    outcome = results["watch"]["one copy"]
    assert (outcome.local, outcome.remote) == (outcome.by_node["0"], outcome.by_node["1"])

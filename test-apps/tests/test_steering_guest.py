"""Threads on both sockets read their own node's copy, as seen from outside by ptrace and move_pages."""

import pytest

from harness.commands import placed, with_variables
from harness.locality import Job, command_for, outcomes_in
from harness.lookups import METHODS, TABLES, lookups
from harness.policies import write_policy
from support.guest import run_in_guest
from support.needs import app
from support.process import run
from support.steering import on_x86_64

pytestmark = on_x86_64

ONE_ON_EACH_SOCKET = {"OMP_NUM_THREADS": 2, "OMP_PLACES": "{0},{2}", "OMP_WAIT_POLICY": "passive"}
BATCHES = {"nuclide": 40, "unionized": 60, "hash": 60, "multipole": 16}


def job(command, policy, **keys):
    watched = with_variables(ONE_ON_EACH_SOCKET, placed(command, policy))
    return Job(str(app("watch-reads")), watched, "xs-lookup", threads=2, steps=1000, placed_only=True, **keys)


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("guest")
    replicate = write_policy(folder / "replicate.toml", TABLES | {"place": "replicate"})
    bind = write_policy(folder / "bind.toml", TABLES | {"place": "bind", "nodes": [0]})
    jobs = {method: job(lookups(method, "tiny", BATCHES[method]), replicate, settle=1, goal=0.99) for method in METHODS}
    jobs["one copy"] = job(lookups("hash", "tiny", 10**6), bind, settle=0.1, finish=False)
    watch = command_for(list(jobs.values()), folder / "jobs.json")
    result = run_in_guest({"watch": watch}, folder, timeout=900)["watch"].expect(0)
    return dict(zip(jobs, outcomes_in(result.stdout), strict=True))


@pytest.mark.parametrize("method", METHODS)
def test_table_reads_are_local(outcomes, method):
    outcome = outcomes[method]
    assert (outcome.status, outcome.output) == (0, run(lookups(method, "tiny", BATCHES[method])).stdout)
    assert outcome.share >= 0.99, outcome
    assert min(outcome.by_node.get(node, 0) for node in "01") >= 10, outcome


def test_the_watcher_sees_remote_reads(outcomes):
    outcome = outcomes["one copy"]
    assert (outcome.local, outcome.remote) == (outcome.by_node["0"], outcome.by_node["1"])

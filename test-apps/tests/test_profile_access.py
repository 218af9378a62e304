"""--access agrees with a program whose reads and writes are known, and leaves programs their own signals."""

import json
import platform

import pytest

from harness.commands import profiled, with_variables
from support.hazards import HAZARDS, SIGNAL_HAZARDS, sampler_messages
from support.modes import assert_unchanged
from support.needs import app
from support.process import memplace, run
from support.reports import main_site, report

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86-64 lets a thread single-step itself")

PROGRAMS = HAZARDS | SIGNAL_HAZARDS


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    """Each array gets some hundreds of samples."""
    folder = tmp_path_factory.mktemp("access")
    phases = ["look_up", "score", "sweep", "count"]
    run(profiled([app("known_access"), 5], folder, access=True, iteration="step", phases=phases), timeout=300)
    return report(folder)


def sites(found, *names):
    return [main_site(f"make_{name}", found) for name in names]


def test_hot_and_cold_objects_are_in_order(found):
    hot, cold, unused = sites(found, "hot_table", "cold_table", "unused_table")
    assert hot["reads"] > 3 * cold["reads"] > unused["reads"] == 0


def test_tables_are_read_only_and_the_rest_is_written(found):
    for site in sites(found, "hot_table", "cold_table"):
        assert (site["read_only"], site["writes"], site["threads"]) == (True, 0, 2)
    for site in sites(found, "tally", "grid", "counters"):
        assert (site["read_only"], site["writing_threads"]) == (False, 2) and site["writes"] > 0


def test_shared_and_scattered_use_is_told_from_a_sweep_of_ones_own_half(found):
    table, grid = sites(found, "hot_table", "grid")
    assert table["shared_share"] > 0.6 and table["scattered_share"] > 0.9
    assert grid["shared_share"] < 0.3 and grid["scattered_share"] < 0.1


def test_false_sharing_is_found_in_the_counters_alone(found):
    counters, tally, grid = sites(found, "counters", "tally", "grid")
    # The first turns of a line do not count yet, and on a busy machine they may be most of those that are sampled.
    assert counters["falsely_shared"] > counters["writes"] / 20
    assert tally["falsely_shared"] < tally["writes"] / 50 and grid["falsely_shared"] < grid["writes"] / 50


def test_each_thread_counts_in_its_own_phase(found):
    for site, name in zip(sites(found, "hot_table", "tally", "grid"), ["look_up", "score", "sweep"], strict=True):
        reads = {phase["name"]: phase["reads"] for phase in site["phases"]}
        assert reads[name] > 0.8 * site["reads"], reads


def test_tables_that_every_rank_holds_are_equal():
    for rank in range(2):
        run(with_variables({"PMI_RANK": rank}, profiled([app("known_access"), 0.1 + 0.2 * rank], "profile")))
    table, grid = sites(report(), "hot_table", "grid")
    assert (table["equal_bytes"], grid["equal_bytes"]) == (1 << 20, 0)


def test_without_iterations_and_under_a_bare_preload():
    run(profiled([app("known_access"), 2], "profile", way="preload", access=True))
    table, grid = sites(report(), "hot_table", "grid")
    assert table["read_only"] and not grid["read_only"]


def has_samples():
    result = memplace("report", "profile", "--format", "json", status=None)
    return result.status == 0 and json.loads(result.stdout).get("access_samples", 0) > 0


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_program_behaves_as_it_does_without_us(name):
    """The hook claims SIGSEGV, as the sampler does SIGTRAP."""
    program = PROGRAMS[name]
    command = profiled(program.command, "profile", access=True, phases=["compute", "churn"])
    commands = program.limited(command), program.limited(program.command)
    assert_unchanged(*commands, status=program.status, messages=sampler_messages(name), once=has_samples)

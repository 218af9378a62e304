"""Iterations and phases agree with a program whose loop is known: test-apps/probes/known_loop.c."""

import re
from pathlib import Path

import pytest

from harness.commands import mpirun, placed, profiled, with_variables
from harness.paths import BUILD, MEMPLACE
from harness.policies import read_blocks, write_policy
from support.needs import app
from support.process import memplace, run
from support.reports import main_site, report

MIB = 1 << 20
STATUS = 3


def loop(scenario, steps):
    return [app("known_loop"), scenario, steps]


def profile(command, *, status=STATUS, **options):
    assert not run(profiled(command, "profile", **options), status=status).messages
    return report()


def assert_lifetimes(found):
    lifetimes = [main_site(function, found)["lifetime"] for function in ("push", "solve", "remember", "make_mesh")]
    assert lifetimes == ["short", "short", "long", "long"]


def shares_of(found):
    return {phase["name"]: phase["share"] for phase in found["phases"]}


def test_found_from_the_allocations_that_recur():
    found = profile(loop("allocating", 80))
    assert (found["iterations"], found["iterations_found_by"]) == (pytest.approx(80, abs=1), "allocations")
    assert_lifetimes(found)
    counts = sorted((row["allocations"], row["frees"]) for row in found["per_iteration"] if row["count"] == 1)
    assert counts[len(counts) // 2] == (6, 6) and counts[-1] == (7, 7)
    shares = shares_of(found)
    assert shares["push"] > shares["solve"] > shares["other"]


def test_the_table_of_sizes():
    found = profile(loop("allocating", 20), iteration="advance")
    bins = {row["smallest"] // MIB: row for row in found["sizes"]["bins"]}
    assert bins[2]["short"] == {"bytes": 240 * MIB, "peak_bytes": 3 * MIB}
    assert bins[1]["long"] == {"bytes": 20 * MIB, "peak_bytes": 5 * MIB}
    assert bins[16]["long"] == {"bytes": 24 * MIB, "peak_bytes": 24 * MIB}
    assert found["sizes"]["short"]["peak_bytes"] == 3 * MIB, "the temporaries take turns"
    assert max(found["over_time"]["bytes"]) == pytest.approx(found["peak_bytes"], rel=1e-6)


def test_a_long_run_is_counted_by_a_small_block():
    assert profile(loop("small", 1200))["iterations"] == pytest.approx(1200, abs=1)


def test_none_are_found_where_the_steps_allocate_nothing():
    found = profile(loop("quiet", 300))
    assert (found["iterations"], found["iterations_found_by"], found["phases"]) == (None, "none", [])


def test_given_by_local_functions(way):
    found = profile(loop("allocating", 60), way=way, iteration="advance", phases=["push", "sol*"])
    assert (found["iterations"], found["iterations_found_by"], found["phases_found_by"]) == (60, "function", "function")
    assert_lifetimes(found)
    assert [row["allocations"] for row in found["per_iteration"]] == ([6] * 9 + [7]) * 5 + [6] * 9
    seconds = {phase["name"]: phase["seconds"] for phase in found["phases"]}
    assert list(seconds) == ["push", "sol*", "other"]
    assert seconds["push"] >= 59 * 0.012 and seconds["sol*"] >= 59 * 0.004
    assert sum(seconds.values()) == pytest.approx(sum(row["seconds"] for row in found["per_iteration"]), rel=0.01)


@pytest.mark.parametrize("scenario", ["quiet", "team"])
def test_steps_that_allocate_nothing_are_counted_once(scenario):
    assert profile(loop(scenario, 50), iteration="advance_quietly")["iterations"] == pytest.approx(50, abs=1)


def test_a_function_in_a_library_that_is_loaded_late_and_again():
    assert profile(loop(app("libfirst_named.so"), 9), iteration="work")["iterations"] == 18


def test_marked_through_the_header():
    example = [BUILD / "examples/marked-loop"]
    assert run(profiled(example, "profile")).stdout == run(example).stdout
    found = report()
    assert (found["iterations"], found["iterations_found_by"], found["phases_found_by"]) == (40, "marks", "marks")
    assert set(shares_of(found)) == {"diffuse", "check", "other"}


@pytest.mark.parametrize(("function", "cause"), [("missing", "names no function"), ("advance", "was never called")])
def test_a_function_that_starts_no_iteration_is_reported(function, cause):
    [message] = run(profiled(loop("quiet", 1), "profile", iteration=function), status=STATUS).messages
    assert function in message and cause in message


@pytest.mark.parametrize("source", ["option", "profile"])
def test_a_rule_is_short_lived_within_one_iteration(source):
    """All these blocks die within the second that counts as short where no iteration is known."""
    if source == "profile":
        profile(loop("allocating", 60))
    rules = [{"function": name, "lifetime": "short", "place": "pool"} for name in ("push", "remember")]
    options = {"iteration": "advance"} if source == "option" else {"profile": "profile"}
    policy = write_policy("policy.toml", *rules, options=options)
    run(placed(loop("allocating", 20), policy, summary="summary.json"), status=STATUS)
    assert read_blocks("summary.json") == [79 if source == "option" else 80, 0]


def test_a_run_stops_after_some_iterations():
    result = memplace("profile", "-o", "profile", "--iteration", "advance", "--stop-after", 5, *loop("allocating", 99))
    assert result.stdout.splitlines() == [f"step {step}" for step in range(5)]
    [message] = result.messages
    assert float(re.fullmatch(r"memplace: stopped after 5 iterations, which took (\S+) s", message)[1]) >= 5 * 0.016
    assert not report()["partial"]


def endless_pic(flavour):
    return with_variables({"OMP_NUM_THREADS": 1}, [app(f"pic-{flavour}"), "--size", "tiny", "--steps", 1_000_000])


def test_ranks_that_are_stopped_end_as_a_success(flavour):
    stopped = [MEMPLACE, "profile", "-o", "profile", "--iteration", "pic::advance_step", "--stop-after", 2, "--"]
    run(mpirun(flavour, 2, [*stopped, *endless_pic(flavour)]))
    assert not report()["partial"]


def test_a_rank_that_alone_is_stopped_does_not_wait_for_ever():
    script = 'if [ "$PMI_RANK" = 0 ]; then export MEMPLACE_STOP_AFTER=2; fi; exec "$@"'
    rank = ["sh", "-c", script, "sh", *profiled(endless_pic("mpich"), "profile", iteration="pic::advance_step")]
    assert "stopped after 2 iterations" in run(mpirun("mpich", 2, rank), status=None).stderr


def test_a_stop_that_cannot_work_says_so():
    assert "from 1 up" in memplace("run", "--stop-after", "soon", "true", status=125).messages[0]
    assert "had no effect" in memplace("run", "--stop-after", 5, *loop("quiet", 1), status=STATUS).messages[0]


def test_ranks_add_their_allocations_to_each_iteration():
    for rank in range(2):
        command = profiled(loop("allocating", 9), "profile", iteration="advance")
        run(with_variables({"PMI_RANK": rank}, command), status=STATUS)
    found = report()
    assert found["iterations"] == 9 and [row["allocations"] for row in found["per_iteration"]] == [12] * 8


def test_a_busy_site_fills_the_file_ever_more_slowly():
    def size_after(pairs):
        run(profiled([app("malloc_loop"), 1, pairs], f"after-{pairs}"))
        return sum(file.stat().st_size for file in Path(f"after-{pairs}").iterdir())

    assert size_after(30_000_000) <= 5 * size_after(3_000_000)

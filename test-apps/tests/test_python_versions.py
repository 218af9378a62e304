"""Python sites in each version of CPython from conda-forge, and in SciPy and PyTorch."""

import pytest

from benchmarks.applications import INPUTS
from harness.commands import placed, profiled
from harness.conda import PYTORCH, conda_python
from harness.policies import read_blocks, write_policy
from support.needs import require_program
from support.process import run
from support.python_sites import (
    assert_daemons_outlive_the_interpreter,
    assert_lines_are_the_interpreters,
    assert_rules_select_lines,
    places_of,
)
from support.reports import report

MIB = 1 << 20
ONE_THREAD = {"OMP_NUM_THREADS": 1, "OPENBLAS_NUM_THREADS": 1}


def python_of(version):
    """A version that ends in "t" has no GIL."""
    require_program("micromamba")
    package = f"python-freethreading={version[:-1]}" if version.endswith("t") else f"python={version}"
    return conda_python(f"python-{version}", package, "numpy")


@pytest.fixture(params=["3.9", "3.10", "3.11", "3.12", "3.13", "3.13t", "3.14", "3.14t"])
def python(request):
    return python_of(request.param)


@pytest.fixture
def scientific_python():
    require_program("micromamba")
    return conda_python(*PYTORCH)


def line_with(text, script):
    return next(number for number, line in enumerate(script.read_text().splitlines(), 1) if text in line)


def test_lines_in_profiles_and_rules(python):
    expected, _ = assert_lines_are_the_interpreters(python)
    assert_rules_select_lines(python, expected)


def test_daemon_threads_allocate_during_finalisation(python):
    assert_daemons_outlive_the_interpreter(python, rounds=10)


def test_an_older_version_has_native_frames_and_says_so():
    result = run(profiled([python_of("3.8"), "-c", "bytearray(5_000_000)"], "profile"))
    [message] = result.messages
    assert "CPython 3.9 to 3.14" in message
    assert "_PyEval_EvalFrameDefault" in report()["sites"][0]["stack"]


def test_scipy(scientific_python):
    script = INPUTS / "sparse_solve.py"
    assert run(profiled([scientific_python, script], "profile"), env=ONE_THREAD, timeout=600).messages == []
    found = report()
    arrays = [site for site in found["sites"] if site["function"] == "random_values" and site["largest"] > MIB]
    callers = {places_of(site, found)[1]["line"] for site in arrays}
    assert callers == {line_with("archive =", script), line_with("table =", script)}
    assert found["sites"][0]["function"] == "laplacian" and len(found["sites"]) < 5000


def test_pytorch(scientific_python):
    script = INPUTS / "torch_train.py"
    command, line = [scientific_python, script, 4], line_with("embeddings =", script)
    result = run(profiled(command, "profile"), env=ONE_THREAD, timeout=600)
    found = report()
    [table] = [site for site in found["sites"] if site["largest"] == 64 * MIB]
    assert (table["allocations"], table["lifetime"], places_of(table, found)[0]["line"]) == (1, "long", line)
    assert result.messages == [] and len(found["sites"]) < 25_000

    policy = write_policy("policy.toml", {"file": f"torch_train.py:{line}", "min_size": "1 MiB", "place": "pool"})
    assert run(placed(command, policy, summary="summary.json"), env=ONE_THREAD, timeout=600).stdout == result.stdout
    assert read_blocks("summary.json") == [1]

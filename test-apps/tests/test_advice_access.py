"""From real samples to places: known_needs has a table, a table of each process's own, a tally and a grid."""

from pathlib import Path

from harness.commands import mpirun, placed
from harness.paths import MEMPLACE
from harness.policies import read_blocks
from support.needs import app, require_mpi
from support.process import memplace, run
from support.reports import advise, machine_file, places_of, report


def sampled(*arguments):
    return [MEMPLACE, "profile", "--access", "-o", "profile", "--", app("known_needs"), *arguments]


def findings():
    return {found["kind"]: {one["function"] for one in found["functions"]} for found in report()["findings"]}


def test_threads():
    run(sampled(2, 1.5), timeout=600)
    assert places_of(advise("--machine", machine_file(2))) == {
        "make_table": "replicate",
        "make_own_table": "replicate",
        "make_tally": "interleave",
    }
    assert "make_grid" in Path("policy.toml").read_text().partition("as well as rules of their own")[2]
    memplace("check", "policy.toml", "--machine", "machine.xml", "--binary", app("known_needs"))
    assert findings()["shared_read_only"] == {"make_table", "make_own_table"}

    assert not places_of(advise("--machine", machine_file(1)))
    assert "Randomly read" in Path("policy.toml").read_text()


def test_ranks():
    require_mpi("mpich")
    run(mpirun("mpich", 2, sampled(1, 1)), timeout=600)
    assert findings()["equal_across_ranks"] == {"make_table"}
    assert places_of(advise("--machine", machine_file(1))) == {"make_table": "replicate"}
    run(placed([app("known_needs"), 1, 0.01], Path("policy.toml"), summary="summary.json"))
    assert read_blocks("summary.json") == [1, 3]

"""Profiles survive what programs do: fork, exec, change directory, and end without warning."""

import json
from pathlib import Path

import pytest

from harness.commands import profiled
from support.hazards import HAZARDS
from support.needs import app
from support.process import memplace, run

MIB = 1 << 20


def sites_under(function):
    sites = json.loads(memplace("report", "profile", "--format", "json").stdout)["sites"]
    return [site for site in sites if function in json.dumps(site["stack"])]


def test_each_process_and_program_writes_its_own_file(way):
    run(profiled([app("process_family")], "profile", way=way))
    assert [path.parent.name for path in Path().rglob("*.heap")] == ["profile"] * len(list(Path("profile").iterdir()))
    for function, size in [("in_parent", 11), ("in_fork", 12), ("in_spawn", 13), ("after_exec", 14)]:
        assert [(site["allocations"], site["bytes"]) for site in sites_under(f"allocate_{function}")] == [
            (1, size * MIB)
        ]


def test_a_second_run_overwrites_nothing():
    run(profiled([app("sites")], "profile", way="preload"))
    first = {path: path.read_bytes() for path in Path("profile").glob("*.heap")}
    run(profiled([app("sites")], "profile", way="preload"))
    assert first and all(path.read_bytes() == content for path, content in first.items())


@pytest.mark.parametrize("name", ["_exit", "abort", "SIGKILL"])
def test_readable_after_a_sudden_end(name, way):
    run(profiled(HAZARDS[name].command, "profile", way=way), status=HAZARDS[name].status)
    assert [site["bytes"] for site in sites_under("allocate_before_the_end")] == [10 * MIB]


def test_a_limit_on_file_size_does_not_kill_the_program(way):
    command = profiled([app("churn")], "profile", way=way, exact=True)
    result = run(["bash", "-c", 'ulimit -f 300 && exec "$@"', "bash", *command])
    assert result.stdout == "done\n" and result.messages
    assert sites_under("allocate_along")


def test_blocks_that_change_threads_are_counted_once():
    """Each producer has at most 82 batches in its pipe: records that outlived their blocks would swell the peak."""
    run(profiled([app("producer_consumer")], "profile", exact=True))
    for function in ("produce", "consume"):
        sites = [site for site in sites_under(f'"{function}"') if site["allocations"] > 1000]
        assert sum(site["allocations"] for site in sites) == 60000
        assert all(site["peak_bytes"] < 0.4 * site["bytes"] for site in sites)

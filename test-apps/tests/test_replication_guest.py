"""On two sockets, the kernel's own account shows where the copies are."""

import json
import sys
from pathlib import Path

import pytest

from harness.commands import placed, with_variables
from harness.paths import BUILD
from harness.policies import write_policy
from harness.tables import MIB, TWO_COPIES
from support.guest import run_in_guest
from support.kernel_calls import PRINT_TABLE, call_numbers, writing_calls
from support.needs import app
from support.process import run

SIZE = 16 * MIB


def about(expected):
    """A summary may be from a moment when one of the table's eight chunks was half filled."""
    return pytest.approx(expected, rel=0.13)


ON_BOTH = [{"node": 0, "bytes": about(SIZE)}, {"node": 1, "bytes": about(SIZE)}]


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    script = [sys.executable, "-BS", Path(__file__).parent / "support/replicas_in_guest.py"]
    commands = {"script": with_variables({"MEMPLACE_BUILD": BUILD}, script), "calls": PRINT_TABLE}
    return run_in_guest(commands, tmp_path_factory.mktemp("guest"), timeout=900)


@pytest.fixture(scope="module")
def seen(results):
    return json.loads(results["script"].expect(0).stdout)


def test_every_call_through_which_the_kernel_writes_opens_the_memory(results):
    calls = list(writing_calls(results["calls"].expect(0).stdout))
    assert len(calls) > 200
    control = f"{call_numbers()['write']} write ntn\n"
    command = placed([app("kernel_writes")], write_policy("policy.toml", TWO_COPIES))
    assert run(command, stdin="".join([*calls, control]), timeout=600).stdout == control


def test_each_socket_holds_one_copy_for_its_ranks_and_threads(seen):
    found = seen["ranks_and_threads"]
    assert found["nodes"] == [0, 1, 0]
    assert [each["copies"] for each in found["replicas"]] == [ON_BOTH[:1], ON_BOTH[1:], ON_BOTH[:1], ON_BOTH]
    assert [each["saved_bytes"] for each in found["replicas"]] == about([0, 0, SIZE, 2 * SIZE])
    assert 1.75 * SIZE <= found["memory"] < 3 * SIZE
    assert found["pages"] == about({"0": SIZE // 4096, "1": SIZE // 4096})


def test_each_copy_is_written_on_its_own_socket(seen):
    assert [seen["cpus_of_threads"].count(cpus) for cpus in ([0, 1], [2, 3])] == [1, 1]


def test_ranks_read_a_mapped_file_on_their_own_sockets(seen):
    assert seen["mapped_file"] == [0, 1]


def test_a_copy_follows_a_thread_to_another_socket(seen):
    assert seen["ranks_and_threads"]["moved"] == ON_BOTH


def test_without_steering_the_data_is_interleaved(seen):
    rule = seen["without_steering"]["rule"]
    assert (rule["effective"], rule["replicas"]["interleaved_bytes"]) == ("interleave", about(SIZE))
    assert rule["pages_by_node"] == about({"0": SIZE // 8192, "1": SIZE // 8192})
    assert seen["without_steering"]["errors"] == f'memplace: rule "rule 1": {rule["reason"]}\n'


def test_a_copy_that_would_not_fit_is_not_made(seen):
    found = seen["without_room"]
    assert (found["rule"]["effective"], found["rule"]["replicas"]["copies"]) == ("interleave", [])
    assert "on node 1 would not fit" in found["rule"]["reason"]
    assert "on node 1 would not fit" in found["errors"]
    assert (found["by_hand"]["copies"], found["by_hand"]["reason"]) == (1, "a copy on node 1 would not fit")


def test_copies_stay_under_the_limit_of_the_cgroup(seen):
    rule = seen["under_a_limit"]["rule"]
    assert rule["effective"] == "interleave"
    assert "under the cgroup's memory limit" in rule["reason"]


def test_copies_make_way_when_the_program_grows(seen):
    for found in seen["growing"]:
        assert found["copies"] == 2 and found["sums"][0] == found["sums"][1]
        assert "given up, since memory is running out" in found["errors"]


def test_the_c_api_gives_each_cpu_its_own_nodes_copy(seen):
    assert seen["by_hand"] == {"nodes": [0, 0, 1, 1], "area": 0, "reason": "", "copies": 2}

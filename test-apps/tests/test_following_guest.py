"""Following on a kernel with two sockets, by what the program itself sees with move_pages."""

import pytest

from harness.policies import read_rules
from support.following import MIB, figures, followed, partitions
from support.guest import run_in_guest

CASES = {
    "contiguous": {"partition": "contiguous", "event": "swap"},
    "cyclic": {"partition": "cyclic", "block_kib": 64},
    "boxes": {"partition": "boxes", "block_kib": 256},
}


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    folder = tmp_path_factory.mktemp("guest")
    commands = {name: followed(folder, name, partitions(mib=8, seconds=120, **flags)) for name, flags in CASES.items()}
    return folder, run_in_guest(commands, folder)


@pytest.mark.parametrize("name", CASES)
def test_pages_that_one_thread_filled_go_to_their_users(guest, name):
    folder, results = guest
    assert figures(results[name], "first share")[0] < 0.7
    assert figures(results[name], "last share")[0] >= 0.95
    assert read_rules(folder / f"{name}.json")[0]["moved_bytes"] > 2 * MIB
    assert results[name].messages == []


def test_threads_that_move_take_their_pages_along(guest):
    _, results = guest
    assert figures(results["contiguous"], "first share")[1] < 0.1
    assert figures(results["contiguous"], "last share")[1] >= 0.95

"""The longer runs of following in the guest. Each has four threads on two sockets."""

import pytest

from harness.policies import read_rules
from support.following import FOLLOW, MIB, PARTITIONS, figures, followed, partitions, with_balancing
from support.guest import run_in_guest

HUGE = FOLLOW | {"huge_pages": "always"}
BALANCED = ("contiguous", "cyclic", "boxes")


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    folder = tmp_path_factory.mktemp("guest")
    commands = {name: followed(folder, name, partitions(4, partition=name, linger=3)) for name in PARTITIONS}
    commands |= {f"kernel {name}": with_balancing(partitions(4, partition=name, seconds=10)) for name in BALANCED}
    commands |= {
        "huge": followed(folder, "huge", partitions(4, partition="cyclic"), HUGE),
        "pinned": followed(folder, "pinned", partitions(4, event="pin", linger=3)),
        "shared": followed(folder, "shared", partitions(4, partition="shared", seconds=10)),
    }
    return folder, run_in_guest(commands, folder)


@pytest.mark.parametrize("name", PARTITIONS)
def test_pages_move_about_once_and_then_stay(guest, name):
    folder, results = guest
    assert figures(results[name], "last share")[0] >= 0.95
    assert read_rules(folder / f"{name}.json")[0]["moved_bytes"] < 12 * MIB, "half of the 16 MiB must move"


@pytest.mark.parametrize("name", BALANCED)
def test_it_is_sooner_than_the_kernels_balancing(guest, name):
    _, results = guest
    assert figures(results[name], "placed after")[0] < min([*figures(results[f"kernel {name}"], "placed after"), 10])


def test_huge_pages_that_two_nodes_divide_are_split(guest):
    assert figures(guest[1]["huge"], "last share")[0] >= 0.95


def test_pinned_pages_stay_and_are_soon_left_in_peace(guest):
    folder, results = guest
    assert 0.95 <= figures(results["pinned"], "last share")[0] < 1
    assert 0 < read_rules(folder / "pinned.json")[0]["refused_bytes"] < 16 * MIB


def test_what_all_threads_use_is_spread(guest):
    folder, results = guest
    results["shared"].expect(0)
    [rule] = read_rules(folder / "shared.json")
    pages = rule["pages_by_node"]
    assert min(pages["0"], pages["1"]) > 0.35 * sum(pages.values())
    assert rule["moved_bytes"] < 12 * MIB

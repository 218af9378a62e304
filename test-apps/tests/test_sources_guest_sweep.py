"""Every place works for every source, in the tiered guest. CI runs the few cases of test_sources_guest.py."""

import pytest

from harness.commands import mpirun, placed
from harness.policies import write_policy
from support.guest import run_in_guest
from support.needs import app, require_mpi
from support.regions import pages_in
from support.sources_in_guest import CASES, PLACES, QUICK, assert_placed, commands_for

OTHERS = [name for name in CASES if name not in QUICK]


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    require_mpi("mpich")
    folder = tmp_path_factory.mktemp("guest")
    commands = commands_for(OTHERS, folder)
    by_rank = [
        {"source": "shared", "ranks": rank, "place": "bind", "nodes": [node]} for rank, node in enumerate([3, 2])
    ]
    commands["windows"] = mpirun(
        "mpich", 2, placed([app("windows-mpich")], write_policy(folder / "windows.toml", *by_rank))
    )
    commands["remaps"] = placed(
        [app("mapping_habits"), "remaps"], write_policy(folder / "remaps.toml", {"source": "mmap"} | PLACES["block"][0])
    )
    return run_in_guest(commands, folder, shape="tiered")


@pytest.mark.parametrize("name", OTHERS)
def test_pages(guest, name):
    assert_placed(name, guest[name])


def test_huge_pages(guest):
    dense, at_once = (pages_in(guest[name].stdout) for name in ("dense", "huge at once"))
    assert min(dense["table"].huge_kib, dense["again"].huge_kib, at_once["table"].huge_kib) >= 6144
    assert dense["sparse"].share("-") > 0.99


def test_each_rank_places_its_part_of_a_window(guest):
    pages = pages_in(guest["windows"].expect(0).stdout)
    assert min(pages["rank0"].share(3), pages["rank1"].share(2)) >= 0.99


def test_a_mapping_in_stripes_can_be_remapped(guest):
    assert guest["remaps"].expect(0).stdout == "done\n"

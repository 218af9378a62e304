"""Each source lands where its rule says, by a real kernel's account. test_sources_guest_sweep.py has every place."""

import re

import pytest

from harness.commands import placed, profiled
from harness.policies import read_rules
from support.guest import run_in_guest
from support.needs import app
from support.process import memplace, run
from support.sources_in_guest import QUICK, assert_placed, commands_for


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    folder = tmp_path_factory.mktemp("guest")
    run(profiled([app("diffusion")], folder / "profile", access=True))
    memplace("advise", folder / "profile", "--dram-budget", "30MiB", "-o", folder / "advice.toml")
    commands = commands_for(QUICK, folder) | {"advice": placed([app("diffusion"), "pages"], folder / "advice.toml")}
    return folder, run_in_guest(commands, folder, shape="tiered")


@pytest.mark.parametrize("name", QUICK)
def test_pages(guest, name):
    assert_placed(name, guest[1][name])


@pytest.mark.parametrize("name", ["static, bind", "file, bind"])
def test_the_summary_agrees(guest, name):
    (rule,) = read_rules(guest[0] / f"{name}.json")
    assert rule["pages_by_node"] == {"1": pytest.approx(2048, abs=2)}


def test_a_fortran_code_stays_within_its_budget_under_its_own_advice(guest):
    """What no rule reaches, such as stacks and our own records, may add 2 MiB. Code lies in the page cache."""
    folder, results = guest
    results["advice"].expect(0)
    anonymous = [line for line in (folder / "pages").read_text().splitlines() if " anon=" in line]
    in_dram = sum(int(pages) for line in anonymous for pages in re.findall(r" N[01]=(\d+)", line)) / 256
    assert 15 < in_dram <= 32

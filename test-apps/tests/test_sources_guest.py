"""Each source lands where its rule says, by a real kernel's account. test_sources_guest_sweep.py has every place."""

import pytest

from harness.policies import read_rules
from support.guest import run_in_guest
from support.sources_in_guest import QUICK, assert_placed, commands_for


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    folder = tmp_path_factory.mktemp("guest")
    return folder, run_in_guest(commands_for(QUICK, folder), folder, shape="tiered")


@pytest.mark.parametrize("name", QUICK)
def test_pages(guest, name):
    assert_placed(name, guest[1][name])


@pytest.mark.parametrize("name", ["static, bind", "file, bind"])
def test_the_summary_agrees(guest, name):
    (rule,) = read_rules(guest[0] / f"{name}.json")
    assert rule["pages_by_node"] == {"1": pytest.approx(2048, abs=2)}

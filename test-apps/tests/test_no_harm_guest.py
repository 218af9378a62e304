"""The built-in policy leaves the nodes to first touch, whatever the system's setting for huge pages."""

import pytest

from harness.commands import placed
from harness.policies import read_blocks, write_policy
from support.guest import run_in_guest
from support.needs import app

SETTINGS = ["madvise", "always"]


def with_setting(setting, command):
    return ["sh", "-c", f'echo {setting} >/sys/kernel/mm/transparent_hugepage/enabled; exec "$@"', "sh", *command]


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    folder = tmp_path_factory.mktemp("guest")
    interleave = write_policy(
        folder / "interleave.toml", {"min_size": "1 MiB", "place": "interleave", "huge_pages": True}
    )
    programs = {"first touch": [app("first_touch")], "buffers": [app("memory_habits"), "roomy-buffers"]}
    commands = {}
    for setting in SETTINGS:
        for name, program in programs.items():
            commands[setting, name, "plain"] = with_setting(setting, program)
            commands[setting, name, "ours"] = with_setting(setting, placed(program, summary=f"{setting} {name}.json"))
    commands["interleaved"] = with_setting("madvise", placed([app("background_work"), "interleaved"], interleave))
    return folder, run_in_guest(commands, folder)


def shares(result):
    return {name: int(share) for name, share in (line.split(": ") for line in result.expect(0).stdout.splitlines())}


@pytest.mark.parametrize("setting", SETTINGS)
def test_pages_are_as_local_as_with_glibc(guest, setting):
    folder, results = guest
    plain, ours = (shares(results[setting, "first touch", side]) for side in ("plain", "ours"))
    print(plain, ours)
    assert len(ours) == 7 and read_blocks(folder / f"{setting} first touch.json")[0] > 100
    assert {name: share for name, share in ours.items() if share < plain[name] - 3} == {}


@pytest.mark.parametrize("setting", SETTINGS)
def test_sparse_buffers_take_no_more_than_with_glibc(guest, setting):
    folder, results = guest
    plain, ours = (int(results[setting, "buffers", side].expect(0).stdout) for side in ("plain", "ours"))
    assert ours <= 1.15 * plain + 32 and read_blocks(folder / f"{setting} buffers.json") == [1000]


def test_collapsed_memory_stays_interleaved(guest):
    assert guest[1]["interleaved"].expect(0).stdout == "done\n"

"""`memplace report` says what is wrong with a profile, and refuses what it cannot read."""

import os
import shutil
import signal
from pathlib import Path

import pytest

from harness.commands import mpirun, profiled
from harness.paths import ROOT
from support.needs import app
from support.process import memplace, run
from support.reports import main_site, report

STORED = ROOT / "test-apps/tests/data/profile-v1.heap"
MIB = 1 << 20


def refusal(*arguments):
    result = memplace(*arguments, status=2)
    assert result.stdout == ""
    [message] = result.messages
    return message


def test_version_1_stays_readable():
    found = report(STORED)
    assert [process["program"] for process in found["processes"]] == ["known_heap"]
    [step] = [site for site in found["sites"] if site["lifetime"] == "short" and site["bytes"] == 100 * MIB]
    assert (step["allocations"], step["peak_bytes"]) == (50, 2 * MIB)


@pytest.mark.parametrize("command", ["report", "advise"])
def test_what_is_no_profile(command):
    assert "No such file" in refusal(command, "profile")
    Path("profile").mkdir()
    assert "holds no profile" in refusal(command, "profile")
    Path("profile/a.heap").write_text("heap profile: 1: 2\n")
    assert "a.heap is not a memplace profile" in refusal(command, "profile")
    Path("profile/a.heap").write_bytes(STORED.read_bytes()[:1000])
    assert "a.heap is damaged" in refusal(command, "profile")
    os.mkfifo("pipe.heap")
    assert "not a regular file" in refusal(command, "pipe.heap")


def test_one_damaged_file_does_not_cost_the_others():
    run(profiled([app("known_heap"), "threads"], "profile"))
    Path("profile/empty.heap").touch()
    found = report()
    assert found["partial"] and main_site("known::threads", found)["allocations"] == 4
    assert "empty.heap is damaged" in memplace("report", "profile", "-o", "report.txt").messages[0]


def test_a_kill_makes_a_profile_partial():
    run(profiled(["bash", "-c", "kill -KILL $$"], "profile", exact=True), status=-signal.SIGKILL)
    assert report()["partial"] and "partial" in memplace("report", "profile").stdout


def test_an_exec_does_not():
    run(profiled(["bash", "-c", 'true && exec "$0" threads', app("known_heap")], "profile", exact=True))
    found = report()
    assert [process["end"] for process in found["processes"]] == ["exec", "exit"]
    assert not found["partial"] and not found["warnings"]


def test_nor_does_a_script_that_starts_a_launcher(flavour):
    job = mpirun(flavour, 2, [app("known_heap"), "threads"])
    run(profiled(["bash", "-c", '"$@"; true', "bash", *job], "profile", exact=True))
    found = report()
    assert {process["program"] for process in found["processes"]} == {"bash", "env", "known_heap"}
    assert main_site("known::threads", found)["ranks"] == [0, 1] and not found["warnings"]


def test_several_runs_in_one_directory(way):
    for _ in range(2):
        run(profiled([app("known_heap"), "threads"], "profile", way=way))
    found = report()
    site = main_site("known::threads", found)
    assert (found["runs"], site["bytes"], site["peak_bytes"]) == (2, 8 * MIB, 4 * MIB)
    assert "holds 2 runs" in memplace("report", "profile").stdout


def test_a_binary_that_changed_or_is_gone_gives_no_wrong_names():
    shutil.copy(app("known_heap"), "program")
    run(profiled(["./program", "threads"], "profile"))
    assert not report()["warnings"]
    Path("profile/symbols.json").unlink()
    shutil.copy(app("sites"), "program")
    found = report()
    assert "program has changed" in found["warnings"][0]
    assert found["sites"][0]["function"] == "" and found["sites"][0]["stack"][0].startswith("program+0x")
    Path("program").unlink()
    assert "program: No such file" in report()["warnings"][0]

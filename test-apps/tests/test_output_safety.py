"""Outputs are whole or absent, and never go through another user's link. A privileged program ignores our variables."""

import json
import os
from pathlib import Path

import pytest

from harness.commands import placed, profiled
from harness.paths import MEMPLACE, PRELOAD, ROOT
from harness.policies import write_policy
from support.needs import app
from support.process import run

NOBODY = 65534
REPORT = [MEMPLACE, "report", ROOT / "test-apps/tests/data/profile-v1.heap", "--format", "json", "-o"]
WRITERS = {
    "report": lambda path: [*REPORT, path],
    "summary": lambda path: placed([app("sites")], summary=path),
    "profile": lambda path: profiled([app("sites")], path),
}
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file to another user")


def foreign_link(path, target):
    Path(path).symlink_to(Path(target).resolve())
    os.lchown(path, NOBODY, NOBODY)


@as_root
@pytest.mark.parametrize("path", ["theirs", "ours", "open/theirs/new"])
@pytest.mark.parametrize("writer", WRITERS)
def test_another_users_link_is_not_followed(writer, path):
    Path("home").mkdir()
    Path("home/new").write_text("precious")
    Path("open").mkdir()
    Path("open").chmod(0o777)
    foreign_link("theirs", "home" if writer == "profile" else "home/new")
    foreign_link("open/theirs", "home")
    Path("ours").symlink_to("theirs")
    result = run(WRITERS[writer](path), status=2 if writer == "report" else 125)
    assert "another user's symbolic link" in result.stderr
    assert [file.read_text() for file in Path("home").iterdir()] == ["precious"]


@as_root
@pytest.mark.parametrize("writer", WRITERS)
def test_a_colleagues_link_to_a_folder_is_followed(writer):
    Path("project").mkdir()
    foreign_link("scratch", "project")
    run(WRITERS[writer]("scratch/output"))
    assert Path("project/output").exists()


@pytest.mark.parametrize("writer", ["report", "summary"])
def test_our_own_link_stays_and_its_target_is_replaced(writer):
    Path("target").write_text("old")
    os.link("target", "old")
    Path("link").symlink_to("target")
    run(WRITERS[writer]("link"))
    assert Path("link").is_symlink() and json.loads(Path("target").read_text())["version"]
    assert Path("old").read_text() == "old"


@pytest.mark.parametrize("writer", ["report", "summary"])
def test_standard_output_by_its_path(writer):
    assert json.loads(run(WRITERS[writer]("/dev/stdout")).stdout)["version"]


def test_a_report_that_does_not_fit_leaves_the_old_one():
    Path("report.json").write_text("old")
    result = run(["sh", "-c", 'ulimit -f 1 && exec "$@"', "sh", *REPORT, "report.json"], status=2)
    assert "report.json: File too large" in result.stderr
    assert {file.name: file.read_text() for file in Path().iterdir()} == {"report.json": "old"}


@as_root
def test_a_privileged_program_ignores_the_environment():
    """The loader drops LD_PRELOAD there, so this program is linked with the library, as /etc/ld.so.preload would do."""
    headers = "#include <stdlib.h>\n#include <sys/auxv.h>\n"
    source = headers + "int main(void) { free(malloc(1 << 20)); return (int)getauxval(AT_SECURE); }"
    linking = ["-Wl,--no-as-needed", PRELOAD, f"-Wl,-rpath,{PRELOAD.parent}"]
    run(["cc", "-fno-builtin", "-o", "program", *linking, "-x", "c", "-"], stdin=source)
    policy = write_policy("policy.toml", {"place": "pool"})
    variables = {"MEMPLACE_POLICY": policy, "MEMPLACE_SUMMARY": "out/summary.json", "MEMPLACE_PROFILE": "out"}
    run(["./program"], env=variables)
    Path("out").rename("made without privilege")

    os.chown("program", 0, NOBODY)
    Path("program").chmod(0o2755)
    if run(["./program"], status=None).status == 0:
        pytest.skip("this file system or container ignores the setgid bit")
    assert run(["./program"], env=variables, status=1).stderr == ""
    assert run(["./program"], env={"MEMPLACE_POLICY": "absent"}, status=1).stderr == ""
    assert not Path("out").exists()

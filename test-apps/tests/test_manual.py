"""The memplace commands and the policies that the manual shows work, and its links lead somewhere."""

import os
import re
import shlex
import sys
from pathlib import Path

import pytest

from harness.commands import mpirun, profiled
from harness.paths import MEMPLACE, PRELOAD, ROOT
from support.needs import app, require_mpi, require_program
from support.process import memplace, run

PAGES = {str(page.relative_to(ROOT)): page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]}
# What keeps a command short, or fits it to a test.
CHANGES = {
    r"memplace tune ": "memplace tune --rounds 3 ",
    r"memplace collectives tune .*": "memplace collectives tune --help",
    r"/path/to/lib/libmemplace.so": shlex.quote(str(PRELOAD)),
    r"^srun ": "",
    r"llama-server -m model.gguf": "./app",  # test_replication_llama.py has the real one
    r"python3 solver.py": f"{sys.executable} solver.py",
    r"^mpirun .*?(memplace .*) &$": r"APP_SLEEPS=2 \1 & until memplace status $! | grep ^rule; do sleep 0.1; done",
}


def blocks_of(page, *languages):
    found = re.findall(r"^```(\w*)\n(.*?)^```$", PAGES[page].read_text(), re.MULTILINE | re.DOTALL)
    return [(language, text) for language, text in found if language in languages]


def commands_of(page):
    """Those that run memplace itself. The scripts, compilers and package managers have tests of their own."""
    for language, text in blocks_of(page, "sh", "console"):
        for line in text.replace("\\\n", " ").splitlines():
            command = line.removeprefix("$ ")
            is_ours = re.match(r"((mpirun|srun)( -\S+( \w+)?)*? )?memplace |LD_PRELOAD=", command)
            if is_ours and (language == "sh" or line.startswith("$ ")):
                yield command


@pytest.fixture
def user_folder():
    """What the pages take for granted."""
    program = shlex.join([str(app("known_heap")), "threads"])
    for name in ("app", "a.out"):
        Path(name).write_text(f'#!/bin/sh\n[ -z "$APP_SLEEPS" ] || exec sleep 20\nexec {program}\n')
        Path(name).chmod(0o755)
    for name in ("profile", "before", "after"):
        run(profiled(["./app"], name))
    for name in ("policy.toml", "tally.toml"):
        Path(name).write_text('[[rule]]\nplace = "local"\n')
    Path("solver.py").write_text("import numpy\n\nprint(numpy.ones(1 << 20).sum())\n")
    Path("mine.toml").write_text(blocks_of("docs/guides/first-run.md", "toml")[0][1])
    Path("lj.in").write_text((ROOT / "test-apps/applications/lj.in").read_text().replace("0 40", "0 8"))


@pytest.mark.usefixtures("user_folder")
@pytest.mark.parametrize("page", [page for page in PAGES if any(commands_of(page))])
def test_commands(page):
    require_mpi("openmpi")
    require_program("lmp", "lammps")
    script = []
    for command in commands_of(page):
        for pattern, replacement in CHANGES.items():
            command = re.sub(pattern, replacement, command)
        script.append(re.sub(r"^mpirun .*?(?=memplace )", shlex.join(mpirun("openmpi", 2, [])) + " ", command))
    path = {"PATH": f"{MEMPLACE.parent}:{os.environ['PATH']}"}
    run(["bash", "-exc", "\n".join([*script, "jobs -p | xargs -r kill"])], env=path, timeout=300)


def test_guides_and_reference_stay_short():
    pages = [page for page in PAGES.values() if page.parent.name in ("guides", "reference")]
    assert 5_000 < sum(len(page.read_text().split()) for page in pages) < 14_200


@pytest.mark.usefixtures("user_folder")
def test_policies():
    policies = [text for page in PAGES for _, text in blocks_of(page, "toml")]
    assert len(policies) > 5
    for text in policies:
        Path("shown.toml").write_text(text)
        result = memplace("run", "-p", "shown.toml", "--dry-run", "true", status=None)
        assert result.status == 0, f"{text}\n{result.stderr}"


@pytest.mark.parametrize("page", PAGES)
def test_links(page):
    prose = re.sub(r"^```.*?^```$|`[^`\n]*`", "", PAGES[page].read_text(), flags=re.MULTILINE | re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = PAGES[page].parent / path if path else PAGES[page]
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]

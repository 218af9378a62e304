"""`memplace tune` on scripts whose time depends on how they are started. race_test.cpp has its statistics."""

import os
import pty
import re
import signal
import subprocess
import time
from pathlib import Path

import pytest

from harness.commands import clean_environment, mpirun, words
from harness.paths import MEMPLACE
from harness.policies import write_policy
from harness.threads import ENDED
from support.needs import app
from support.process import finish, memplace, start

pytestmark = pytest.mark.usefixtures("own_temporary_folder")


@pytest.fixture
def own_temporary_folder(tmp_path, monkeypatch):
    """tune must leave nothing in it."""
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    yield
    assert not list(tmp_path.glob("memplace-tune-*"))


def tune(script, *options, **arguments):
    return memplace("tune", *options, "--", "sh", "-c", script, timeout=600, **arguments)


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    except ENDED:
        return True


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_a_clear_winner_is_written_and_those_that_fail_are_named():
    mine = write_policy("mine.toml", {"name": "mine", "min_size": "1 MiB", "place": "pool"})
    script = 'case $MEMPLACE_POLICY in */mine.toml) ;; "") sleep 1 ;; *) echo "no luck"; exit 3 ;; esac'
    result = tune(script, "-o", "best.toml", "-p", "mine.toml", "--rounds", 8)
    assert 'The winner is "mine.toml"' in result.stdout and "built-in (failed: exit status 3)" in result.stdout
    assert "numactl --interleave=all" in result.stdout
    assert "round 8 of 8, mine.toml: " in result.stderr and "no luck" in result.stderr
    best = Path("best.toml").read_text()
    assert best.endswith(mine.read_text()) and "# The winner is" in best
    memplace("check", "best.toml")


def test_without_a_winner_nothing_is_written():
    Path("best.toml").write_text("earlier")
    script = 'if [ -n "$MEMPLACE_PLAN" ] || grep -qs interleave /proc/self/numa_maps; then sleep 0.3; fi'
    result = tune(script, "-o", "best.toml", "--rounds", 3)
    assert "No winner: in 3 rounds, no candidate beat the plain run by more than the noise" in result.stdout
    assert Path("best.toml").read_text() == "earlier"


def test_the_time_budget_ends_a_run_and_its_children():
    result = tune("sleep 1000 & echo $! > pid; wait", "--time", "2 s", "-o", "best.toml")
    assert "the time ran out after 0 rounds" in result.stdout and not Path("best.toml").exists()
    wait_until(lambda: not Path("pid").exists() or has_ended(Path("pid").read_text().strip()))


def test_a_signal_ends_the_run_too():
    process = start([MEMPLACE, "tune", "--", "sh", "-c", "sleep 1000 & echo $! > next; mv next pid; wait"])
    wait_until(Path("pid").exists)
    process.terminate()
    assert "interrupted" in finish(process).expect(-signal.SIGTERM).messages[-1]
    wait_until(lambda: has_ended(int(Path("pid").read_text())))


def test_each_run_gets_the_launcher_and_the_input_and_a_terminal_gets_a_bar():
    Path("input").write_text("text\n")
    script = 'read -r line; echo "$line $LAUNCHED" >> seen'
    command = [MEMPLACE, "tune", "--rounds", 3, "--launcher", "env LAUNCHED=yes", "--", "sh", "-c", script]
    terminal, other_end = pty.openpty()
    with Path("input").open() as stdin:
        process = subprocess.Popen(
            words(command), stdin=stdin, stdout=subprocess.DEVNULL, stderr=other_end, env=clean_environment()
        )
    os.close(other_end)
    shown = b""
    with pytest.raises(OSError, match="Input/output error"):  # how a terminal says that its other end has closed
        while True:
            shown += os.read(terminal, 4096)
    os.close(terminal)
    assert process.wait() == 0
    assert re.search(rb"\rmemplace: \[#+\.+\] \d+:\d\d of 10:00, round 3 of 3, plain", shown)
    seen = Path("seen").read_text().splitlines()
    assert len(seen) >= 10 and set(seen) == {"text yes"}


def test_runs_that_would_not_end_are_stopped_after_some_iterations(flavour):
    launcher = " ".join(mpirun(flavour, 2, []))
    program = [app(f"pic-{flavour}"), "--size", "tiny", "--steps", 1_000_000]
    options = ["--launcher", launcher, "--rounds", 3, "--iteration", "pic::advance_step", "--stop-after", 2]
    result = memplace("tune", *options, "--", *program, env={"OMP_NUM_THREADS": 1}, timeout=900)
    assert "round 3 of 3, plain" in result.stderr
    assert "failed" not in result.stderr and "by itself" not in result.stderr


def test_a_stop_that_never_comes_is_mentioned():
    assert "ended by itself" in tune("true", "--rounds", 3, "--iteration", "step", "--stop-after", 2).stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--", "false"], "fails with no policy too (exit status 1)"),
        (["--", "./absent"], "cannot run ./absent"),
        (["--rounds", "2", "--", "true"], "at least 3"),
        (["--time", "soon", "--", "true"], '"soon"'),
        (["-o", "absent/policy.toml", "--", "true"], "cannot write absent/policy.toml"),
        (["-p", "absent.toml", "--", "true"], "absent.toml"),
        (["--profile", "absent", "--", "true"], "absent"),
        ([], "no program"),
    ],
)
def test_bad_input(arguments, cause):
    assert cause in memplace("tune", *arguments, status=2).messages[-1]

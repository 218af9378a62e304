"""Runs a command under a timeout, in a clean environment."""

import contextlib
import os
import shlex
import signal
import subprocess
from dataclasses import dataclass

import pytest

from harness.commands import clean_environment, words
from harness.paths import MEMPLACE


@dataclass(frozen=True)
class Result:
    command: list[str]
    status: int  # minus the signal's number, if one killed it
    stdout: str
    stderr: str

    @property
    def messages(self):
        """The lines that memplace wrote to stderr."""
        return [line for line in self.stderr.splitlines() if line.startswith("memplace:")]

    def expect(self, status):
        assert self.status == status, f"{shlex.join(self.command)}\n{self.stdout[-2000:]}{self.stderr[-4000:]}"
        return self


def start(command, *, env=None, cwd=None):
    """Starts a command in a process group of its own. `env` adds to the environment."""
    return subprocess.Popen(
        words(command),
        env=clean_environment() | {name: str(value) for name, value in (env or {}).items()},
        cwd=cwd,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        errors="backslashreplace",
        start_new_session=True,
    )


def stop(process):
    """Ends a process group. SIGTERM comes first, since a launcher must pass it on to its ranks."""
    for number in (signal.SIGTERM, signal.SIGKILL):
        with contextlib.suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(process.pid, number)
            process.wait(3)


def finish(process, *, stdin="", timeout=60):
    with process:
        try:
            stdout, stderr = process.communicate(stdin, timeout)
        except subprocess.TimeoutExpired as late:
            stop(process)
            pytest.fail(f"no end after {timeout} s: {shlex.join(process.args)}\n{late.stdout}\n{late.stderr}")
        except BaseException:
            stop(process)
            raise
    return Result(process.args, process.returncode, stdout, stderr)


def run(command, *, status=0, env=None, cwd=None, stdin="", timeout=60):
    """Runs a command to its end, and asserts its exit status unless `status` is None."""
    result = finish(start(command, env=env, cwd=cwd), stdin=stdin, timeout=timeout)
    return result if status is None else result.expect(status)


def memplace(*arguments, **options):
    return run([MEMPLACE, *arguments], **options)

"""Runs commands and measures them: time, page faults, peak memory and instructions."""

import os
import re
import shlex
import shutil
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import TypeVar

from harness.commands import Command, clean_environment, words
from harness.paths import ALLOCATORS, system_library

Key = TypeVar("Key")
Value = TypeVar("Value")


class BenchmarkError(Exception):
    """A benchmark could not run, or computed the wrong thing."""


@dataclass(frozen=True)
class Sample:
    """One run. The counts cover the command and the children that it waited for."""

    seconds: float
    cpu_seconds: float  # user and system
    page_faults: int
    peak_bytes: int  # resident, in the largest process; never below this interpreter's own, which a child inherits
    status: int  # minus the signal's number, if one killed it
    stdout: str
    stderr: str


def measure(command: Command, cwd: Path | None = None, timeout: float = 600, *, check: bool = True) -> Sample:
    """With `check`, a command that fails or runs out of time is an error."""
    line, environment = words(command), clean_environment()
    with (
        tempfile.TemporaryFile("w+", errors="backslashreplace") as stdout,
        tempfile.TemporaryFile("w+", errors="backslashreplace") as stderr,
    ):
        start = time.perf_counter()
        process = subprocess.Popen(
            line, cwd=cwd, env=environment, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr
        )
        alarm = threading.Timer(timeout, process.terminate)
        alarm.start()
        try:
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - start
        finally:
            alarm.cancel()
        process.returncode = os.waitstatus_to_exitcode(status)
        stdout.seek(0)
        stderr.seek(0)
        if check and process.returncode != 0:
            cause = f"no end after {timeout} s" if seconds >= timeout else f"exit status {process.returncode}"
            raise BenchmarkError(f"{cause}: {shlex.join(line)}\n{stderr.read()[-2000:]}")
        return Sample(
            seconds=seconds,
            cpu_seconds=usage.ru_utime + usage.ru_stime,
            page_faults=usage.ru_minflt + usage.ru_majflt,
            peak_bytes=usage.ru_maxrss * 1024,
            status=process.returncode,
            stdout=stdout.read(),
            stderr=stderr.read(),
        )


def interleave(trials: Mapping[Key, Callable[[], Value]], rounds: int) -> dict[Key, list[Value]]:
    """Runs every trial once a round. The order rotates, so that none always follows the same one."""
    keys = list(trials)
    results: dict[Key, list[Value]] = {key: [] for key in keys}
    for number in range(rounds):
        first = number % len(keys)
        for key in keys[first:] + keys[:first]:
            results[key].append(trials[key]())
    return results


def other_allocators() -> dict[str, dict[str, str]]:
    """The variables that select each of glibc's peers."""
    found = {}
    for name, library in ALLOCATORS.items():
        path = system_library(library)
        if path is None:
            raise BenchmarkError(f"{library} is not installed: run `tools/setup test`")
        found[name] = {"LD_PRELOAD": str(path)}
    return found


def compare(commands: Mapping[Key, Command], rounds: int, cwd: Path | None = None) -> dict[Key, list[Sample]]:
    return interleave({key: partial(measure, command, cwd) for key, command in commands.items()}, rounds)


def _count_with_perf(command: Command, cwd: Path | None, output: Path) -> int:
    measure(["perf", "stat", "-x,", "-e", "instructions:u", "-o", output / "count", "--", *command], cwd)
    found = re.findall(r"^(\d+),.*instructions", (output / "count").read_text(), re.MULTILINE)
    if not found:
        raise BenchmarkError("perf cannot count instructions here")
    return sum(map(int, found))


def count_with_valgrind(command: Command, cwd: Path | None, output: Path) -> int:
    tool = ["--tool=cachegrind", "--cache-sim=no", "--trace-children=yes", f"--cachegrind-out-file={output}/%p"]
    measure(["valgrind", "--quiet", *tool, *command], cwd, timeout=7200)
    return sum(int(file.read_text().rpartition("summary:")[2]) for file in output.iterdir())


@cache
def instruction_counter() -> str:
    """perf where the machine has counters, else valgrind."""
    try:
        with tempfile.TemporaryDirectory() as output:
            _count_with_perf(["true"], None, Path(output))
    except (BenchmarkError, FileNotFoundError):
        if shutil.which("valgrind") is None:
            raise BenchmarkError("counting instructions needs working perf counters, or valgrind") from None
        return "valgrind"
    return "perf"


def instructions(command: Command, cwd: Path | None = None) -> int:
    """Instructions in user space, over all of the command's processes. valgrind loses those before an exec."""
    count = _count_with_perf if instruction_counter() == "perf" else count_with_valgrind
    with tempfile.TemporaryDirectory() as output:
        return count(command, cwd, Path(output))

"""Drives table_shell under a replicating rule, and asks the kernel about its memory."""

import json
import os
import re
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from harness.commands import Command, clean_environment, placed, words
from harness.paths import TEST_BIN
from harness.policies import Keys, write_policy
from harness.threads import read_threads

MIB = 1 << 20
TABLES: dict[str, object] = {"function": "load_table", "place": "replicate"}
TWO_COPIES = TABLES | {"copies": 2}
# By the source of table_reader's table.
READER_RULES: dict[str, dict[str, object]] = {
    source: {**keys, "place": "replicate", "copies": 2}
    for source, keys in {
        "heap": {"function": "make_table"},
        "static": {"variable": "static_table"},
        "mmap": {"source": "mmap", "min_size": "2 MiB"},
        "file": {"mapped_file": "table.bin"},
    }.items()
}

Result = TypeVar("Result")


def fresh_seed() -> int:
    """For tables that no other process of this user has, since it would share them."""
    return int.from_bytes(os.urandom(3), "little")


def on_one_node() -> list[str]:
    """Goes before a command, so that one copy serves it."""
    cpu = Path(f"/sys/devices/system/cpu/cpu{min(os.sched_getaffinity(0))}")
    lists = [link / "cpulist" for link in cpu.glob("node[0-9]*")]
    return ["taskset", "-c", lists[0].read_text().strip()] if lists else []


def pss_of(pid: int) -> int:
    """In bytes, of anonymous and shared memory: libraries are left out."""
    text = Path(f"/proc/{pid}/smaps_rollup").read_text()
    return sum(int(kib) << 10 for kib in re.findall(r"^Pss_(?:Anon|Shmem): +(\d+)", text, re.MULTILINE))


def eventually(condition: Callable[[], Result], limit: float = 120) -> Result:
    deadline = time.monotonic() + limit
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"the condition was still false after {limit} s")
        time.sleep(0.05)
    return result


class Shell:
    """Call it with the words of a command. Its policy and summary are files that start with `name`."""

    def __init__(
        self,
        name: str | Path = "shell",
        rule: Keys = TABLES,
        *,
        before: Command = (),
        options: Keys | None = None,
        command: Command = (),
        **popen: Any,
    ) -> None:
        self.summary = Path(f"{name}.json").resolve()
        if not command:
            policy = write_policy(f"{name}.toml", rule, options=options)
            command = placed([TEST_BIN / "table_shell"], policy, summary=self.summary)
        pipes: dict[str, Any] = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        self.process: Any = subprocess.Popen(
            words([*before, *command]), env=clean_environment(), text=True, **(pipes | popen)
        )
        self.pid: int = self.process.pid

    def __enter__(self) -> "Shell":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.communicate()

    def __call__(self, *command: object) -> int:
        self.send(*command)
        return self.answer()

    def send(self, *command: object) -> None:
        print(*command, file=self.process.stdin, flush=True)

    def answer(self) -> int:
        line = self.process.stdout.readline()
        if not line:
            raise RuntimeError(f"table_shell has ended with {self.process.wait()}: {self.process.stderr.read()}")
        return int(line)

    def end(self) -> str:
        """Returns what it has written to stderr."""
        self.process.stdin.close()
        self.process.stdin = None
        errors: str = self.process.stderr.read()
        if self.process.wait() != 0:
            raise RuntimeError(f"table_shell has ended with {self.process.wait()}: {errors}")
        return errors

    @property
    def rule(self) -> Any:
        return json.loads(self.summary.read_text())["rules"][0]

    def await_sealed(self, size: int) -> Any:
        """Returns the rule's replicas."""
        return eventually(lambda: (found := self.rule["replicas"])["sealed_bytes"] >= size and found)

    def pss(self) -> int:
        return pss_of(self.pid)

    def helper_seconds(self) -> float:
        """The CPU time of memplace's own threads."""
        stats = read_threads(self.pid, "stat")
        ticks = [stat.rpartition(")")[2].split()[11:13] for stat in stats if "(memplace-helper)" in stat]
        return sum(int(user) + int(system) for user, system in ticks) / os.sysconf("SC_CLK_TCK")

    def mappings(self) -> int:
        return Path(f"/proc/{self.pid}/maps").read_text().count("\n")

    def copy_files(self) -> set[str]:
        """The inodes of the copies that it maps."""
        return set(re.findall(r" (\d+) +/memfd:memplace-replica", Path(f"/proc/{self.pid}/maps").read_text()))

    def names(self) -> list[str]:
        """The abstract socket names by which others find it."""
        return re.findall(rf"@(memplace-replica\S*\.directory\.{self.pid}\.\S*)", Path("/proc/net/unix").read_text())

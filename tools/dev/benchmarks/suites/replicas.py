"""The memory of processes that load the same tables together, and how soon it is shared."""

import os
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from benchmarks.suite import Options
from benchmarks.table import Table
from harness.commands import placed
from harness.paths import TEST_BIN
from harness.policies import write_policy
from harness.tables import MIB, READER_RULES, TABLES, TWO_COPIES, Shell, eventually, fresh_seed, on_one_node

BATCH = 8 * MIB
JUMP = b"\xe9"


@dataclass(frozen=True)
class Case:
    name: str
    processes: int
    block: int = BATCH
    rate: int = 0  # MiB/s in each process; 0 is as fast as it can
    copies: int = 1


CASES = [
    Case("1 process", 1),
    Case("1 process, 2 copies", 1, copies=2),
    Case("2 processes", 2),
    Case("2 processes at 200 MiB/s", 2, rate=200),
    Case("4 processes at 100 MiB/s", 4, rate=100),
    Case("2 processes, 64 KiB blocks", 2, block=64 << 10),
]


def load(shells: list[Shell], case: Case, size: int) -> float:
    """Returns the seconds from the last write until the last table is sealed."""
    seed, count, start = fresh_seed(), BATCH // case.block, time.monotonic()
    for batch in range(size // BATCH):
        if case.rate:
            time.sleep(max(0, start + batch * BATCH / MIB / case.rate - time.monotonic()))
        for shell in shells:
            shell.send("load", count, case.block, seed + batch * count)
        for shell in shells:
            shell.answer()
    written = time.monotonic()
    for shell in shells:
        shell("await", size // case.block - 1)
    sealed = time.monotonic()
    for shell in shells:
        shell.await_sealed(size)
    return sealed - written


def large_table(options: Options) -> Table:
    size = 256 if options.quick else 4096
    table = Table(
        f"A table of {size} MiB with two copies, from its last write on",
        ["First steered load, s", "All sealed, s", "More mappings"],
        "The targets are 1 s and 200 mappings. A load counts as steered once its function's entry has been patched.",
    )
    policy = write_policy(options.scratch / "large.toml", READER_RULES["heap"])
    name = options.scratch / "large"
    command = placed([TEST_BIN / "table_reader", "heap", "announced", size], policy, summary=f"{name}.json")
    with Shell(name, command=command) as reader:
        entry = reader.answer()
        quiet, before = time.monotonic(), reader.mappings()
        with Path(f"/proc/{reader.pid}/mem").open("rb") as memory:
            eventually(lambda: os.pread(memory.fileno(), 1, entry) == JUMP)
        steered = time.monotonic()
        reader.await_sealed(size * MIB)
        table.add(f"{steered - quiet:.2f}", f"{time.monotonic() - quiet:.1f}", reader.mappings() - before)
    return table


def run(options: Options) -> Iterator[Table]:
    if options.wants("large table"):
        yield large_table(options)
    size = (32 if options.quick else 256) * MIB
    table = Table(
        f"Memory for {size // MIB} MiB of tables, as a multiple of that size",
        ["Case", "Without replicas", "Peak", "Then", "Sealed after, s", "Helpers' CPU, s"],
        "What loading adds to the PSS of all processes, our own records included. The peak is sampled every 20 ms.",
    )
    for case in (case for case in CASES if options.wants(case.name)):
        with ExitStack() as stack:
            rule, before = (TABLES, on_one_node()) if case.copies == 1 else (TWO_COPIES, [])
            names = [options.scratch / str(number) for number in range(case.processes)]
            shells = [stack.enter_context(Shell(name, rule, before=before)) for name in names]
            empty = sum(shell("sum") + shell.pss() for shell in shells)
            loading = stack.enter_context(ThreadPoolExecutor()).submit(load, shells, case, size)
            samples: list[int] = []
            while not samples or not loading.done():
                time.sleep(0.02)
                samples.append(sum(shell.pss() for shell in shells) - empty)
            settled = sum(shell.pss() for shell in shells) - empty
            shares = (f"{amount / size:.3f}" for amount in (max(samples), settled))
            work = sum(shell.helper_seconds() for shell in shells)
            table.add(case.name, case.processes, *shares, f"{loading.result():.1f}", f"{work:.2f}")
    yield table

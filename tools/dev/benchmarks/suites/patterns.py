"""The built-in policy against glibc on patterns of large blocks, and its huge pages against tuned glibc's."""

import statistics
from collections.abc import Iterator
from functools import partial

from benchmarks.measure import BenchmarkError, Sample, interleave, measure
from benchmarks.ratio import ratio
from benchmarks.suite import Options
from benchmarks.suites.workloads import TUNED_GLIBC, peak_mib
from benchmarks.table import Table
from harness.commands import placed, with_variables
from harness.paths import TEST_BIN

PATTERNS = {
    "stencil": "16 arrays of 2 MiB, walked in step",
    "mixed-sizes": "1,000 blocks of 32 KiB to 2 MiB, replaced at random",
    "scratch": "A buffer of 1 MiB for each of a million small jobs",
    "growth": "500 blocks that grow in turn to 2 MiB",
    "sparse-jobs": "A table of 256 MiB with 200 keys, 1,000 times",
}


def sample(pattern: str, rounds: int, *, tuned: bool = False) -> dict[str, list[Sample]]:
    program = [str(TEST_BIN / "patterns"), pattern]
    commands = {"glibc": program, "memplace": placed(program)}
    if tuned:
        commands["tuned glibc"] = with_variables({"GLIBC_TUNABLES": TUNED_GLIBC}, program)
    samples = interleave({name: partial(measure, command) for name, command in commands.items()}, rounds)
    if len({one.stdout.split()[-1] for runs in samples.values() for one in runs}) != 1:
        raise BenchmarkError(f"{pattern} gave different results")
    return samples


def dense_array(rounds: int) -> Table:
    table = Table(
        "A dense array of 1 GiB, 3 s after it is filled",
        ["Allocator", "On huge pages, %", "A random read, ns", "Ratio to tuned glibc"],
    )
    samples = sample("random-reads", rounds, tuned=True)
    times, shares = (
        {name: [float(one.stdout.split()[i]) for one in runs] for name, runs in samples.items()} for i in (0, 1)
    )
    for name in samples:
        share, time = statistics.median(shares[name]), statistics.median(times[name])
        table.add(name, f"{share:.1f}", f"{time:.1f}", ratio(times[name], times["tuned glibc"]))
    return table


def run(options: Options) -> Iterator[Table]:
    rounds = 1 if options.quick else options.rounds
    table = Table(
        "The built-in policy against glibc",
        ["Pattern", "glibc's CPU time, s", "CPU time, ratio", "Target", "Peak, MiB", "Target, MiB"],
        "The time's target is 1.05, plus 0.4 s for each GiB of the peak, which may move to huge pages.",
    )
    for pattern, title in PATTERNS.items():
        if not options.wants(pattern):
            continue
        samples = sample(pattern, rounds)
        plain, ours = ([one.cpu_seconds for one in samples[name]] for name in ("glibc", "memplace"))
        seconds, peak = statistics.median(plain), peak_mib(samples["glibc"])
        table.add(
            title,
            f"{seconds:.2f}",
            ratio(ours, plain),
            f"{1.05 + 0.4 * peak / 1024 / seconds:.2f}",
            f"{peak:.0f} → {peak_mib(samples['memplace']):.0f}",
            f"{1.15 * peak + 32:.0f}",
        )
    yield table
    if options.wants("random-reads"):
        yield dense_array(rounds)

"""`memplace run` with no policy on real applications, against glibc, tuned glibc and three other allocators.

WarpX and OpenMC are found on PATH, or under a prefix listed in MEMPLACE_APPLICATIONS.
"""

import statistics
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.applications import APPLICATIONS, Application
from benchmarks.measure import BenchmarkError, Sample, instruction_counter, instructions, interleave, other_allocators
from benchmarks.ratio import ratio
from benchmarks.suite import Options
from benchmarks.table import Table
from harness.commands import placed, with_variables
from harness.policies import write_policy

TUNED_GLIBC = "glibc.malloc.hugetlb=1:glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold=17179869184"
# These map each block from 32 MiB afresh, or purge it, so that it reads as zeroes.
GIVE_ZEROES = ("glibc", "glibc, huge pages", "jemalloc", "mimalloc")
UNZEROED = "zero = false"
MIB = 1 << 20


def peers() -> dict[str, dict[str, str]]:
    """The variables that select each allocator."""
    return {
        "glibc": {},
        "glibc, huge pages": {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"},
        "tuned glibc": {"GLIBC_TUNABLES": TUNED_GLIBC},
        **other_allocators(),
    }


def sample_all(
    application: Application, commands: dict[str, list[str]], folder: Path, rounds: int
) -> dict[str, list[Sample]]:
    runs = interleave({name: partial(application.run, command, folder) for name, command in commands.items()}, rounds)
    expected = runs["glibc"][0][1]
    for name, pairs in runs.items():
        if any(result != expected for _, result in pairs):
            raise BenchmarkError(f"{application.name} gave another result under {name}")
    return {name: [sample for sample, _ in pairs] for name, pairs in runs.items()}


def peak_mib(samples: list[Sample]) -> float:
    return statistics.median(sample.peak_bytes for sample in samples) / MIB


def run(options: Options) -> Iterator[Table]:
    allocators, rounds = peers(), 1 if options.quick else options.rounds
    names = [*allocators, "memplace", UNZEROED]
    unzeroed = write_policy(options.scratch / "unzeroed.toml", {"min_size": "32 KiB", "place": "pool", "zero": False})
    time = Table(
        "Wall time, as a ratio to glibc",
        ["Workload", "glibc, s", *names[1:], "memplace to the best peer with zeroes", f"{UNZEROED} to the best of all"],
        f"One thread, {rounds} interleaved rounds. Every run's result was compared with glibc's. "
        f"Tuned glibc is `GLIBC_TUNABLES={TUNED_GLIBC}`.",
    )
    faults = Table("Page faults", ["Workload", *names])
    memory = Table("Peak resident memory, MiB", ["Workload", *names, "Target"], "The target is 1.15 x glibc + 32.")
    counts = Table("Instructions, millions", ["Workload", "glibc", "memplace", "Ratio"])
    counting = options.instructions or instruction_counter() == "perf"
    counts.note = f"In user space, by {instruction_counter()}." if counting else "Slow here: ask with --instructions."

    for application in APPLICATIONS:
        if not options.wants(application.name):
            continue
        program = application.find()
        if program is None:
            print(f"bench: no {application.program} for {application.name}: {application.source}", file=sys.stderr)
            time.note += f" {application.name} is not installed."
            continue
        folder = options.scratch / application.name
        folder.mkdir()
        command = application.prepare(program, folder)
        commands = {name: with_variables(variables, command) for name, variables in allocators.items()}
        commands["memplace"] = placed(command)
        commands[UNZEROED] = placed(command, unzeroed)
        samples = sample_all(application, commands, folder, rounds)

        seconds = {name: [sample.seconds for sample in samples[name]] for name in names}
        by_speed = sorted(allocators, key=lambda name: statistics.geometric_mean(seconds[name]))
        best, best_zeroing = by_speed[0], next(name for name in by_speed if name in GIVE_ZEROES)
        time.add(
            application.name,
            f"{statistics.median(seconds['glibc']):.2f}",
            *(ratio(seconds[name], seconds["glibc"]) for name in names[1:]),
            f"{ratio(seconds['memplace'], seconds[best_zeroing])}, {best_zeroing}",
            f"{ratio(seconds[UNZEROED], seconds[best])}, {best}",
        )
        medians = (statistics.median(sample.page_faults for sample in samples[name]) for name in names)
        faults.add(application.name, *(f"{median:,.0f}" for median in medians))
        peaks = [peak_mib(samples[name]) for name in names]
        memory.add(application.name, *(f"{peak:.0f}" for peak in [*peaks, 1.15 * peaks[0] + 32]))
        if counting:
            lines = [with_variables(application.environment, commands[name]) for name in ("glibc", "memplace")]
            plain, ours = (instructions(line, folder) for line in lines)
            counts.add(application.name, f"{plain / 1e6:,.0f}", f"{ours / 1e6:,.0f}", f"{ours / plain:.3f}")
    yield from (time, faults, memory, counts)

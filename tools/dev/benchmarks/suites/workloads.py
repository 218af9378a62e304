"""`memplace run` with no policy on real applications, against glibc, tuned glibc and three other allocators.

WarpX and OpenMC are found on PATH, or under a prefix listed in MEMPLACE_APPLICATIONS.
"""

import statistics
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.applications import APPLICATIONS, Application
from benchmarks.measure import BenchmarkError, Sample, instruction_counter, instructions, interleave
from benchmarks.ratio import ratio
from benchmarks.suite import Options
from benchmarks.table import Table
from harness.commands import placed, with_variables
from harness.paths import ALLOCATORS, system_library

TUNED_GLIBC = "glibc.malloc.hugetlb=1:glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold=17179869184"
MIB = 1 << 20


def peers() -> dict[str, dict[str, str]]:
    """The variables that select each allocator."""
    found = {"glibc": {}, "tuned glibc": {"GLIBC_TUNABLES": TUNED_GLIBC}}
    for name, library in ALLOCATORS.items():
        path = system_library(library)
        if path is None:
            raise BenchmarkError(f"{library} is not installed: run `tools/setup test`")
        found[name] = {"LD_PRELOAD": str(path)}
    return found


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
    names = [*allocators, "memplace"]
    time = Table(
        "Wall time, as a ratio to glibc",
        ["Workload", "glibc, s", *names[1:], "memplace to the best peer"],
        f"One thread, {rounds} interleaved rounds. Every run's result was compared with glibc's. "
        f"Tuned glibc is `GLIBC_TUNABLES={TUNED_GLIBC}`.",
    )
    faults = Table("Page faults", ["Workload", *names])
    memory = Table("Peak resident memory, MiB", ["Workload", *names, "Target"], "The target is 1.15 x glibc + 16.")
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
        samples = sample_all(application, commands, folder, rounds)

        seconds = {name: [sample.seconds for sample in samples[name]] for name in names}
        best = min(allocators, key=lambda name: statistics.geometric_mean(seconds[name]))
        time.add(
            application.name,
            f"{statistics.median(seconds['glibc']):.2f}",
            *(ratio(seconds[name], seconds["glibc"]) for name in names[1:]),
            f"{ratio(seconds['memplace'], seconds[best])}, {best}",
        )
        medians = (statistics.median(sample.page_faults for sample in samples[name]) for name in names)
        faults.add(application.name, *(f"{median:,.0f}" for median in medians))
        peaks = [peak_mib(samples[name]) for name in names]
        memory.add(application.name, *(f"{peak:.0f}" for peak in [*peaks, 1.15 * peaks[0] + 16]))
        if counting:
            lines = [with_variables(application.environment, commands[name]) for name in ("glibc", "memplace")]
            plain, ours = (instructions(line, folder) for line in lines)
            counts.add(application.name, f"{plain / 1e6:,.0f}", f"{ours / 1e6:,.0f}", f"{ours / plain:.3f}")
    yield from (time, faults, memory, counts)

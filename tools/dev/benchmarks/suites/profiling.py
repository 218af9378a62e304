"""What `memplace profile` costs beside heaptrack, how it scales, and the advised policy against the built-in one.

Rows for --only: "cost WarpX", "share WarpX", "advised WarpX" and so on for each application, "longer pic",
"longer xs-lookup", "256 ranks", and "python NumPy", "python SciPy" and "python PyTorch", which install themselves from
conda-forge. WarpX and OpenMC are found on PATH, or under a prefix in MEMPLACE_APPLICATIONS.
"""

import json
import re
import shutil
import statistics
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import tomllib

from benchmarks.applications import APPLICATIONS, INPUTS, Application
from benchmarks.measure import BenchmarkError, Sample, interleave, measure
from benchmarks.ratio import ratio
from benchmarks.suite import Options
from benchmarks.table import Table
from harness.commands import Command, placed, with_variables, words
from harness.conda import PYTORCH, conda_python
from harness.paths import MEMPLACE, TEST_BIN

MIB = 1 << 20
FEW_ALLOCATIONS = {"WarpX", "LAMMPS"}
PYTHON_JOBS = {"NumPy": "nptemp.py", "SciPy": "sparse_solve.py", "PyTorch": "torch_train.py"}
# Our libraries, and what we call of libc and the kernel. The program's own such calls count against us too.
OUR_CODE = re.compile(r"libmemplace|libunwind|\[vdso]| syscall |sigmask|(get|set|swap)context")


@dataclass(frozen=True)
class Workload:
    application: Application
    command: list[str]
    folder: Path

    def sample(self, commands: dict[str, list[str]], rounds: int) -> dict[str, list[Sample]]:
        """Each variant's profile goes to the folder of its name. The first variant's result is the right one."""

        def once(name: str) -> tuple[Sample, list[str]]:
            shutil.rmtree(self.folder / name, ignore_errors=True)
            return self.application.run(commands[name], self.folder)

        runs = interleave({name: partial(once, name) for name in commands}, rounds)
        expected = next(iter(runs.values()))[0][1]
        for name, pairs in runs.items():
            if name != "heaptrack" and any(result != expected for _, result in pairs):  # it adds to the output
                raise BenchmarkError(f"{self.application.name} gave another result under {name}")
        return {name: [sample for sample, _ in pairs] for name, pairs in runs.items()}


def workloads(options: Options, kind: str) -> Iterator[Workload]:
    for application in APPLICATIONS:
        if not options.wants(f"{kind} {application.name}"):
            continue
        program = application.find()
        if program is None:
            print(f"bench: no {application.program} for {application.name}: {application.source}", file=sys.stderr)
            continue
        folder = options.scratch / f"{kind} {application.name}"
        folder.mkdir()
        yield Workload(application, application.prepare(program, folder), folder)


def variants(command: Command) -> dict[str, list[str]]:
    return {
        "plain": words(command),
        "profile": words([MEMPLACE, "profile", "-o", "profile", "--", *command]),
        "access": words([MEMPLACE, "profile", "--access", "-o", "access", "--", *command]),
    }


def report(profile: Path) -> dict[str, Any]:
    found: dict[str, Any] = json.loads(measure([MEMPLACE, "report", profile, "--format", "json"]).stdout)
    return found


def seconds(samples: list[Sample]) -> list[float]:
    return [sample.seconds for sample in samples]


def peak_mib(samples: list[Sample]) -> float:
    return statistics.median(sample.peak_bytes for sample in samples) / MIB


def cost(options: Options, rounds: int) -> Iterator[Table]:
    time = Table(
        "Profiling: wall time, as a ratio to the plain run",
        ["Workload", "Plain, s", "heaptrack", "profile", "Target", "--access", "--access to profile (target 1.10)"],
        f"One thread, {rounds} interleaved rounds. Every result under memplace was compared with the plain one.",
    )
    memory = Table(
        "Profiling: peak resident memory over the plain run's, MiB",
        ["Workload", "Plain", "profile", "--access", "Target"],
        "The target is 32 MiB or 2% of the heap, whichever is more.",
    )
    for workload in workloads(options, "cost"):
        commands = variants(workload.command)
        commands["heaptrack"] = ["heaptrack", "-o", "heaptrack/data", *workload.command]
        samples = workload.sample(commands, rounds)
        name, plain = workload.application.name, seconds(samples["plain"])
        time.add(
            name,
            f"{statistics.median(plain):.2f}",
            ratio(seconds(samples["heaptrack"]), plain),
            ratio(seconds(samples["profile"]), plain),
            "1.05" if name in FEW_ALLOCATIONS else "1.15",
            ratio(seconds(samples["access"]), plain),
            ratio(seconds(samples["access"]), seconds(samples["profile"])),
        )
        base, heap = peak_mib(samples["plain"]), report(workload.folder / "profile")["heap_peak_bytes"] / MIB
        added = (f"{peak_mib(samples[variant]) - base:+.1f}" for variant in ("profile", "access"))
        memory.add(name, f"{base:.0f}", *added, f"{max(32, 0.02 * heap):.0f}")
    yield from (time, memory)


def python_cost(options: Options, rounds: int) -> Table:
    table = Table(
        "Profiling with Python frames: wall time, as a ratio to the plain run",
        ["Job", "Plain, s", "heaptrack", "memray", "memray --native", "profile", "Target", "Sites"],
        f"One thread, {rounds} interleaved rounds, with the imports. heaptrack has native frames only and memray "
        "Python frames only, unless it is given `--native`.",
    )
    for name, script in PYTHON_JOBS.items():
        if not options.wants(f"python {name}"):
            continue
        python, folder = conda_python(*PYTORCH), options.scratch / f"python {name}"
        folder.mkdir()
        command = words([python, INPUTS / script])
        memray = words([python, "-m", "memray", "run", "--quiet", "--force", "-o", "memray.bin"])
        commands = {
            "plain": command,
            "heaptrack": ["heaptrack", "-o", "heaptrack/data", *command],
            "memray": [*memray, *command[1:]],
            "native": [*memray, "--native", *command[1:]],
            "profile": variants(command)["profile"],
        }
        samples = Workload(Application(name, str(python), [], "conda-forge"), command, folder).sample(commands, rounds)
        plain, *others = map(seconds, samples.values())
        ratios, sites = (ratio(times, plain) for times in others), len(report(folder / "profile")["sites"])
        table.add(name, f"{statistics.median(plain):.2f}", *ratios, "1.10", f"{sites:,}")
    return table


def seconds_by_owner(workload: Workload) -> tuple[float, float]:
    """CPU time of one profiled run: the profiler's, and the rest. The kernel's time is its caller's."""
    rate = 2000
    profiled = variants(workload.command)["profile"]
    shutil.rmtree(workload.folder / "profile", ignore_errors=True)
    workload.application.run(words(["perf", "record", "-q", "-g", "-F", rate, "--", *profiled]), workload.folder)
    script = measure(["perf", "script", "--no-inline", "-F", "comm,ip,sym,dso"], workload.folder).stdout
    samples = [text.strip().splitlines() for text in script.strip().split("\n\n")]
    ours = sum(
        process.strip() == "memplace" or bool(OUR_CODE.search(next((f for f in frames if "[kernel" not in f), "")))
        for process, *frames in samples
    )
    return ours / rate, (len(samples) - ours) / rate


def share(options: Options, rounds: int) -> Table:
    table = Table(
        "Profiling: CPU time within one run, by perf",
        ["Workload", "Program, s", "Profiler, s", "Both to the program", "Target"],
        f"Medians of {rounds} runs. A drift of the machine's speed cancels, but cache misses that the profiler causes "
        "in the program count as the program's.",
    )
    for workload in workloads(options, "share"):
        ours, program = zip(*(seconds_by_owner(workload) for _ in range(rounds)), strict=True)
        name, both = workload.application.name, [sum(pair) for pair in zip(ours, program, strict=True)]
        medians = (f"{statistics.median(times):.2f}" for times in (program, ours))
        table.add(name, *medians, ratio(both, program), "1.05" if name in FEW_ALLOCATIONS else "1.15")
    return table


def longer(options: Options) -> Table:
    table = Table(
        "Profiling: a run ten times as long",
        ["Workload", "Variant", "Own memory, MiB", "Ten times as long", "File, KiB", "Ten times as long"],
        "Own memory is the peak resident memory over the plain run's. The target is the same memory, and a file of "
        "at most ten times the size.",
    )
    for name, flag, count in (("pic", "--steps", 8), ("xs-lookup", "--batches", 4)):
        if not options.wants(f"longer {name}"):
            continue
        figures: dict[str, list[tuple[float, float]]] = {"profile": [], "access": []}
        for times in (1, 10):
            folder = options.scratch / f"{name}-{times}"
            folder.mkdir()
            command: Command = [TEST_BIN / name, "--size", "tiny" if options.quick else "small", flag, count * times]
            peaks = {
                variant: measure(with_variables({"OMP_NUM_THREADS": 1}, line), folder).peak_bytes
                for variant, line in variants(command).items()
            }
            for variant, pairs in figures.items():
                size = sum(file.stat().st_size for file in (folder / variant).iterdir())
                pairs.append(((peaks[variant] - peaks["plain"]) / MIB, size / 1024))
        for variant, (short, long) in figures.items():
            label = "--access" if variant == "access" else variant
            table.add(name, label, f"{short[0]:.1f}", f"{long[0]:.1f}", f"{short[1]:,.0f}", f"{long[1]:,.0f}")
    return table


def many_ranks(options: Options) -> Table:
    ranks = 4 if options.quick else 256
    table = Table(f"Reporting {ranks} ranks with 10,000 sites each", ["Command", "Seconds", "Peak resident, MiB"])
    if not options.wants("256 ranks"):
        return table
    profile = options.scratch / "ranks"
    for rank in range(ranks):
        line: Command = [MEMPLACE, "profile", "-o", profile, "--", TEST_BIN / "many-sites"]
        measure(with_variables({"SLURM_JOB_ID": 1, "SLURM_STEP_ID": 0, "SLURM_PROCID": rank}, line))
    commands = [["report", "--format", name] for name in ("text", "json", "html", "csv", "folded", "pprof")]
    for command in [*commands, ["advise"]]:
        sample = measure([MEMPLACE, *command, profile, "-o", options.scratch / "output"])
        table.add(f"`{' '.join(command)}`", f"{sample.seconds:.2f}", f"{sample.peak_bytes / MIB:.0f}")
    everywhere = sum(len(site["ranks"]) == ranks for site in report(profile)["sites"])
    if everywhere < 10_000:
        raise BenchmarkError(f"the report has only {everywhere} sites that are in all ranks")
    size = sum(file.stat().st_size for file in profile.iterdir())
    table.note = f"The target is 10 s and 1 GiB. The files take {size / MIB:,.0f} MiB, and are in the page cache."
    return table


def advised(options: Options, rounds: int) -> Table:
    table = Table(
        "The advised policy against the built-in one",
        ["Workload", "Rules of its own", "Built-in, s", "Ratio of times", "More page faults", "More MiB resident"],
        f"One thread, {rounds} interleaved rounds; the advice is from one profile with `--access`. With no rule of its "
        "own the advice is the built-in policy, so such a row shows the noise.",
    )
    for workload in workloads(options, "advised"):
        workload.application.run(variants(workload.command)["access"], workload.folder)
        policy = workload.folder / "policy.toml"
        measure([MEMPLACE, "advise", workload.folder / "access", "-o", policy])
        own = [rule for rule in tomllib.loads(policy.read_text()).get("rule", []) if rule["name"] != "large blocks"]
        commands = {"built-in": placed(workload.command), "advised": placed(workload.command, policy)}
        builtin, ours = workload.sample(commands, rounds).values()
        faults = [statistics.median(sample.page_faults for sample in samples) for samples in (builtin, ours)]
        table.add(
            workload.application.name,
            len(own),
            f"{statistics.median(seconds(builtin)):.2f}",
            ratio(seconds(ours), seconds(builtin)),
            f"{faults[1] - faults[0]:+,.0f}",
            f"{peak_mib(ours) - peak_mib(builtin):+.0f}",
        )
    return table


def run(options: Options) -> Iterator[Table]:
    rounds = 1 if options.quick else options.rounds
    yield from cost(options, rounds)
    yield python_cost(options, rounds)
    yield share(options, rounds)
    yield longer(options)
    yield many_ranks(options)
    yield advised(options, rounds)

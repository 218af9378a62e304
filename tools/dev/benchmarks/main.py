"""The command line of tools/bench."""

import argparse
import importlib
import os
import pkgutil
import platform
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from types import ModuleType

from benchmarks import suites
from benchmarks.measure import BenchmarkError
from benchmarks.suite import Options
from harness.paths import ROOT


def discover() -> dict[str, ModuleType]:
    names = [module.name for module in pkgutil.iter_modules(suites.__path__)]
    return {name: importlib.import_module(f"{suites.__name__}.{name}") for name in names}


def parse(known: dict[str, ModuleType]) -> argparse.Namespace:
    listing = [f"  {name:14}{(module.__doc__ or name).splitlines()[0]}" for name, module in known.items()]
    parser = argparse.ArgumentParser(
        prog="tools/bench",
        description="Install what is missing, build, run the benchmarks and print their tables as Markdown.",
        epilog="\n".join(["suites:", *listing]),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("suites", nargs="*", metavar="SUITE", help="default: all")
    parser.add_argument("--only", action="append", default=[], metavar="WORD", help="only rows with WORD in their name")
    parser.add_argument(
        "--rounds", type=int, metavar="N", help="interleaved rounds (default: 7, or fewer with --quick or --stress)"
    )
    parser.add_argument("--quick", action="store_true", help="shrink the work, only to see that a suite runs")
    parser.add_argument("--instructions", action="store_true", help="count instructions even where that is slow")
    parser.add_argument("--stress", action="store_true", help="everyday: check output under replication and sampling")
    parser.add_argument("--no-build", action="store_true", help="use the build as it is")
    arguments = parser.parse_args()
    for name in arguments.suites:
        if name not in known:
            parser.error(f"unknown suite {name!r}; choose from {', '.join(known)}")
    if arguments.stress and arguments.suites != ["everyday"]:
        parser.error("--stress is for the suite everyday alone")
    if arguments.rounds is not None and arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    return arguments


def build() -> bool:
    steps = "source tools/common.sh; tools/setup build test bench; configure -DMEMPLACE_TESTS=ON; compile all"
    return subprocess.run(["bash", "-ec", steps], cwd=ROOT, stdout=sys.stderr, check=False).returncode == 0


def describe_machine() -> str:
    model = re.search(r"^model name\s*: (.+)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    nodes = len(list(Path("/sys/devices/system/node").glob("node[0-9]*"))) or 1
    return (
        f"{model[1] if model else platform.machine()}; CPUs: {len(os.sched_getaffinity(0))}; NUMA nodes: {nodes}; "
        f"Linux {platform.release()}; {' '.join(platform.libc_ver())}."
    )


def main() -> int:
    known = discover()
    arguments = parse(known)
    if not (arguments.no_build or build()):
        return 1
    rounds = arguments.rounds or (1 if arguments.stress else 2 if arguments.quick else 7)
    print(describe_machine(), "Ranges are 95% confidence intervals.")
    if arguments.quick:
        print("This is a quick run: its figures mean little.")
    status = 0
    for name in arguments.suites or known:
        with tempfile.TemporaryDirectory(prefix=f"memplace-{name}-") as scratch:
            options = Options(
                rounds, arguments.only, arguments.quick, arguments.instructions, arguments.stress, Path(scratch)
            )
            try:
                for table in known[name].run(options):
                    if table.rows or not arguments.only:
                        print(f"\n{table}", flush=True)
            except (BenchmarkError, FileNotFoundError) as error:
                print(f"bench: {name}: {error}", file=sys.stderr)
                status = 1
    return status

"""The real applications of test-apps/applications: how to find each, prepare it, run it and read its result."""

import os
import re
import shutil
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.measure import BenchmarkError, Sample, measure
from harness.commands import Command, with_variables, words
from harness.paths import ROOT, TEST_BIN

INPUTS = ROOT / "test-apps" / "applications"
PREFIXES = "MEMPLACE_APPLICATIONS"  # a list of installation prefixes, searched before PATH


@dataclass(frozen=True)
class Application:
    name: str
    program: str
    arguments: list[str | Path]
    source: str  # where to get the program
    result: str = r"(?s).+"  # matches the output that must not change
    generator: str | None = None  # a script that writes the input, run by the Python beside the program
    result_file: str | None = None  # holds the result, in place of stdout
    variables: dict[str, str] = field(default_factory=dict)

    def find(self) -> Path | None:
        prefixes = [f"{prefix}/bin" for prefix in os.environ.get(PREFIXES, "").split(":") if prefix]
        found = shutil.which(self.program, path=":".join([*prefixes, os.environ.get("PATH", "")]))
        return Path(found).absolute() if found else None

    def prepare(self, program: Path, folder: Path) -> list[str]:
        """Writes the input to `folder`, and returns the command to run there."""
        if self.generator:
            measure([program.with_name("python3"), INPUTS / self.generator], folder)
        return words([program, *self.arguments])

    def run(self, command: Command, folder: Path) -> tuple[Sample, list[str]]:
        """Runs `command`, which is or wraps the prepared one, and returns its measures and its result."""
        sample = measure(with_variables(self.environment, command), folder)
        output = sample.stdout
        if self.result_file:
            output = (folder / self.result_file).read_text()
            (folder / self.result_file).unlink()
        found: list[str] = re.findall(self.result, output, re.MULTILINE)
        if not found:
            raise BenchmarkError(f"{self.name} gave no result:\n{output[-2000:]}")
        return sample, found

    @property
    def environment(self) -> dict[str, str]:
        """One thread, so that sums are taken in one order."""
        return {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "PYTHONHASHSEED": "0"} | self.variables


def _conda(package: str) -> str:
    return f"`micromamba create -p DIR -c conda-forge {package}`, then add DIR to {PREFIXES}"


_K_EFFECTIVE = r"^ *(?:\d+/1 |Combined k-effective).*"
_OPENMC = _conda("'openmc=*=*mpi_mpich*'")
_PYTHON = "/usr/bin/python3"

APPLICATIONS = [
    Application("WarpX", "warpx.3d", [INPUTS / "warpx.in"], _conda("warpx"), r"^5 .*", result_file="energy.txt"),
    Application("OpenMC tally", "openmc", [], _OPENMC, _K_EFFECTIVE, "make_openmc.py"),
    Application("OpenMC tables", "openmc", [], _OPENMC, _K_EFFECTIVE, "make_openmc_tables.py"),
    Application("LAMMPS", "lmp", ["-log", "none", "-in", INPUTS / "lj.in"], "package lammps", r"^ +\d+ [-\d. ]+$"),
    Application("Fortran", str(TEST_BIN / "heat"), [], "package gfortran, then configure afresh"),
    Application("NumPy", _PYTHON, [INPUTS / "nptemp.py"], "package python3-numpy"),
    Application("CPython", _PYTHON, [INPUTS / "pyalloc.py"], "package python3", variables={"PYTHONMALLOC": "malloc"}),
]

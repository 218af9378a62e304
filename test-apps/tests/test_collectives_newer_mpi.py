"""The MPI preloads, which are built for the system's libraries, serve Open MPI 5 and MPICH 5 from conda-forge."""

import os
from dataclasses import dataclass
from pathlib import Path

import pytest

from harness.commands import with_variables
from harness.paths import ROOT
from support.collectives import ALGORITHMS, assert_ranks_agree, calls_by_path, sped_up
from support.needs import app, require_program
from support.process import run

SOURCES = ROOT / "test-apps/collectives"
ON_LOOPBACK = {
    "openmpi": ["--oversubscribe", "--bind-to", "none", "--mca", "btl", "self,sm", "--prtemca", "if_include", "lo"],
    "mpich": ["-launcher", "fork", "-hosts", "127.0.0.1", "-iface", "lo"],
}
SYSTEM_COMPILERS = {"OMPI_CC": "cc", "OMPI_CXX": "c++", "MPICH_CC": "cc", "MPICH_CXX": "c++"}


@dataclass(frozen=True)
class Mpi:
    flavour: str
    prefix: Path
    programs: Path

    def build(self, name, compiler, *sources):
        if not (self.programs / name).exists():
            command = [self.prefix / "bin" / compiler, f"-I{ROOT}", *sources, "-o", self.programs / name]
            run([*command, f"-Wl,-rpath,{self.prefix}/lib"], env=SYSTEM_COMPILERS, timeout=600)
            assert f"=> {self.prefix}/lib/libmpi.so" in run(["ldd", self.programs / name]).stdout
        return self.programs / name

    def situation(self, *arguments):
        return [self.build("situations", "mpicc", SOURCES / "situations.c"), *arguments]

    def run(self, ranks, command):
        return run([self.prefix / "bin/mpiexec", *ON_LOOPBACK[self.flavour], "-n", ranks, *command], timeout=600)


@pytest.fixture(scope="module", params=["openmpi", "mpich"])
def mpi(request, tmp_path_factory):
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    prefix = cache / "memplace" / f"{request.param}-5"
    if not (prefix / "bin/mpiexec").exists():
        create = [require_program("micromamba"), "create", "--quiet", "--yes", "--prefix", prefix]
        run([*create, "--override-channels", "--channel", "conda-forge", f"{request.param}=5"], timeout=900)
    return Mpi(request.param, prefix, tmp_path_factory.mktemp(request.param))


@pytest.mark.parametrize("ranks", [2, 3])
def test_the_results_are_the_librarys(mpi, ranks):
    program = mpi.build("differential", "mpicxx", "-std=c++20", *SOURCES.glob("differential/*.cpp"))
    parts = ["sizes", "operations", "datatypes", "user-operations", "rounding"]
    # With or without us, MPICH 5.0's own reduction in shared memory aborts on one of the derived types.
    variables = {"MPIR_CVAR_REDUCE_POSIX_INTRA_ALGORITHM": "mpir"}
    result = mpi.run(ranks, with_variables(variables, sped_up([program, ranks, *parts])))
    assert "checks passed" in result.stdout and result.messages == []
    assert all(calls_by_path("shared_memory").values())
    assert_ranks_agree(ranks)


@pytest.mark.parametrize("name", ["each", "pending-send", "callbacks", "errors", "file-io"])
def test_a_situation(mpi, name):
    result = mpi.run(2, sped_up(mpi.situation(name)))
    assert (result.stdout, result.messages) == (mpi.run(2, mpi.situation(name)).stdout, [])
    assert any(calls_by_path("shared_memory").values())


def test_a_gpu_driver_that_comes_late(mpi):
    Path("libcuda.so.1").write_bytes(app("libcollectives-refuse.so").read_bytes())
    result = mpi.run(2, sped_up(mpi.situation("late-gpu", 100), preloads=[app("libcollectives-device.so")]))
    assert "GPU driver was loaded after" in result.messages[0]
    assert calls_by_path("shared_memory") == dict.fromkeys(ALGORITHMS, 2) | {"barrier": 1}

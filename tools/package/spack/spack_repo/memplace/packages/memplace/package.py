"""The Spack recipe. It builds the last commit of the clone that holds it."""

from pathlib import Path

from spack.package import conflicts, depends_on, requires, variant, version
from spack_repo.builtin.build_systems.cmake import CMakePackage


class Memplace(CMakePackage):  # type: ignore[misc]  # Spack is untyped here
    """Puts each heap object of an unmodified program in the right memory: on chosen NUMA nodes, in HBM, DRAM or a slow
    tier."""

    git = Path(__file__).resolve().parents[7].as_uri()

    version("main", branch="main")

    variant("mpi", default=True, description="Build the collectives and the tally servers")
    variant("fortran", default=True, description="Build the Fortran modules")
    variant("memkind", default=False, description="Support pm_directory, for file-backed and DAX memory")

    requires("platform=linux")
    conflicts("%gcc@:11", msg="memplace needs the C++20 of GCC 12")

    depends_on("c", type="build")
    depends_on("cxx", type="build")
    depends_on("fortran", type="build", when="+fortran")
    depends_on("cmake@3.22:", type="build")
    depends_on("pkgconfig", type="build")

    depends_on("cli11@2.1:", type="build")
    depends_on("nlohmann-json", type="build")
    depends_on("tomlplusplus@3.3:", type="build")

    depends_on("elfutils")
    depends_on("hwloc@2.3:")
    depends_on("libiberty+pic")
    depends_on("libunwind")
    depends_on("memkind", when="+memkind")
    depends_on("mpi", when="+mpi")
    depends_on("numactl")
    depends_on("zlib-api")
    depends_on("zstd")
    depends_on("zydis-shared@4", when="target=x86_64:")

    def cmake_args(self) -> list[str]:
        arguments = [
            self.define("MEMPLACE_TESTS", False),
            self.define_from_variant("MEMPLACE_MPI", "mpi"),
            self.define_from_variant("MEMPLACE_FORTRAN", "fortran"),
            self.define_from_variant("MEMPLACE_MEMKIND", "memkind"),
        ]
        if self.spec.satisfies("+mpi"):
            arguments.append(self.define("MPI_C_COMPILER", self.spec["mpi"].mpicc))
        return arguments

"""The programs of `tools/bench everyday`: where each comes from, its job, and which of its output must not change.

A job runs in a copy of test-apps/everyday, and takes a second or two. A program from Debian is listed in
tools/packages/everyday.txt, or in test-everyday.txt if it is quick.
"""

import hashlib
import re
import shlex
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.measure import BenchmarkError, Sample, measure
from harness.commands import Command, with_variables
from harness.conda import CONDA_PREFIXES
from harness.paths import ROOT

INPUTS = ROOT / "test-apps" / "everyday"


@dataclass(frozen=True)
class Program:
    name: str
    language: str
    command: str  # split as a shell would, but run without one
    prepare: str = ""  # a shell command that makes the input
    result: str = r".+"  # matches the lines of stdout and stderr that must not change
    files: Sequence[str] = ()  # what it writes, which must not change by a byte
    variables: dict[str, str] = field(default_factory=dict)
    conda: str = ""  # its package on conda-forge, unless it comes from Debian
    quick: bool = False  # it installs quickly, and runs in CI

    @property
    def prefix(self) -> Path:
        return CONDA_PREFIXES / self.conda if self.conda else Path("/usr")


@dataclass(frozen=True)
class Run:
    sample: Sample
    output: dict[str, object]  # what must not change, by a name for each part
    messages: list[str]  # memplace's own


def install(programs: Sequence[Program]) -> None:
    from_debian = {"test-everyday" if each.quick else "everyday" for each in programs if not each.conda}
    steps: list[list[str | Path]] = [[ROOT / "tools/setup", group] for group in sorted(from_debian)]
    for each in programs:
        if each.conda and not (each.prefix / "bin" / shlex.split(each.command)[0]).exists():
            if shutil.which("micromamba") is None:
                raise BenchmarkError(f"{each.name} comes from conda-forge: put micromamba on PATH, or use --only")
            steps += [["micromamba", "create", "--quiet", "--yes", "-p", each.prefix, "-c", "conda-forge", each.conda]]
    for step in steps:
        if subprocess.run(step, stdout=subprocess.DEVNULL, check=False).returncode != 0:
            raise BenchmarkError(f"could not install the programs: {shlex.join(map(str, step))}")


def _digest(file: Path) -> str | None:
    """Reads in pieces, since this process's peak memory is where that of each child starts."""
    if not file.exists():
        return None
    digest = hashlib.sha256()
    with file.open("rb") as stream:
        while piece := stream.read(1 << 16):
            digest.update(piece)
    return digest.hexdigest()


class Job:
    """A program with its input. Every run starts from the same files, in `folder`/work."""

    def __init__(self, program: Program, folder: Path) -> None:
        self.program, self.folder, self.command = program, folder, shlex.split(program.command)
        self._input, self._work = folder / "input", folder / "work"
        self._variables = {
            "PATH": f"{program.prefix}/bin:/usr/bin:/bin",
            "HOME": str(self._work),
            "LC_ALL": "C.UTF-8",
            "OMP_NUM_THREADS": "1",
            "OMP_WAIT_POLICY": "passive",  # a thread that spins would make CPU time depend on the machine's load
            "OPENBLAS_NUM_THREADS": "1",
        } | program.variables
        shutil.copytree(INPUTS, self._input)
        measure(with_variables(self._variables, ["sh", "-ec", program.prepare]), self._input)

    def run(self, command: Command) -> Run:
        """Runs `command`, which is or wraps the job's own."""
        shutil.copytree(self._input, self._work)
        sample = measure(with_variables(self._variables, command), self._work, timeout=300, check=False)
        errors = sample.stderr.splitlines()
        messages = [line for line in errors if line.startswith("memplace:")]
        output: dict[str, object] = {"exit status": sample.status}
        for name, lines in [("stdout", sample.stdout.splitlines()), ("stderr", errors)]:
            output[name] = [line for line in lines if re.match(self.program.result, line) and line not in messages]
        output |= {name: _digest(self._work / name) for name in self.program.files}
        shutil.rmtree(self._work)
        return Run(sample, output, messages)


def _make(kind: str, size: int) -> str:
    return f"/usr/bin/python3 make_input.py {kind} {size}"


_TWO_THREADS = {"OMP_NUM_THREADS": "2"}
_TEXT = _make("text", 60000)
_PHP = "php -d memory_limit=-1 words.php"

SCIENTIFIC = [
    Program(
        "GROMACS",
        "C++",
        "gmx -quiet mdrun -ntmpi 1 -ntomp 2 -reprod -pin off",
        "gmx solvate -cs spc216 -box 7 -o conf.gro -p water.top; gmx grompp -f water.mdp -p water.top",
        result=r"\d+ steps",
        files=["confout.gro"],
        variables=_TWO_THREADS,
    ),
    Program(
        "MOPAC",
        "Fortran",
        "sh -c 'mopac water.mop && cat water.arc'",
        _make("water", 64),
        result=r" +(HEAT OF|GRADIENT NORM|DIPOLE|[OH] +-?\d)",
    ),
    Program("CalculiX", "Fortran, C", "ccx beam", _make("beam", 11), result=r" Job finished", files=["beam.dat"]),
    Program("FreeFEM", "C++", "FreeFem++-nw -v 0 membrane.edp"),
    Program("Gmsh", "C++", "gmsh -3 -v 2 cavity.geo", files=["cavity.msh"]),
    Program("Qhull", "C", "qdelaunay Qt i TI points TO cells", "rbox 40000 t1 >points", files=["cells"]),
    Program("GLPK", "C", "glpsol --math transport.mod -w solution", result="OPTIMAL", files=["solution"]),
    Program("PARI/GP", "C", "gp -q -f -s 200M --default nbthreads=2 numbers.gp"),
    Program(
        "BWA",
        "C",
        "bwa mem -t 2 -v 1 -o reads.sam genome.fa short.fa",
        _make("genome", 8000000) + "; bwa index genome.fa",
        result=r"\[main\] Version",
        files=["reads.sam"],
    ),
    Program(
        "minimap2",
        "C",
        "minimap2 -t 2 -v 1 -c genome.fa long.fa",
        _make("genome", 5000000),
        quick=True,
    ),
    Program("HMMER", "C", "phmmer --cpu 2 --noali query.fa proteins.fa", _make("proteins", 30000), result=r"[^#]"),
    Program("Octave", "C++, Fortran", "octave-cli --no-history poisson.m"),
    Program("GNU R", "R, C, Fortran", "Rscript regression.R"),
    Program("scikit-learn", "Python, Cython", "python classify.py", variables=_TWO_THREADS, conda="scikit-learn"),
    Program("Julia", "Julia", "julia --threads 2 diffusion.jl", conda="julia"),
]
OTHERS = [
    Program("PHP", "PHP, C", _PHP, _TEXT),
    Program("PHP on malloc", "PHP, C", _PHP, _TEXT, variables={"USE_ZEND_ALLOC": "0"}, quick=True),
    Program("Ruby", "Ruby, C", "ruby words.rb", _TEXT),
    Program("Lua", "Lua, C", "lua5.4 words.lua", _TEXT),
    Program("Node.js", "JavaScript, C++", "node words.mjs", _TEXT, conda="nodejs"),
    Program("Java", "Java, C++", "java -XX:+UseSerialGC -Xms64m Words.java", _TEXT),
    Program("Erlang", "Erlang, C", "escript words.escript", _TEXT),
    Program("SBCL", "Common Lisp", "sbcl --script queens.lisp"),
    Program("pandoc", "Haskell", "pandoc book.md -o book.html", _make("book", 700), files=["book.html"]),
    Program("Hugo", "Go", "hugo --quiet", _make("site", 400), files=["public/index.html"]),
    Program(
        "ripgrep",
        "Rust",
        "rg --no-mmap --multiline --count-matches --file pairs long.txt",
        f"{_TEXT}; head -n 5000 text.txt | cut -d ' ' -f 1-2 >pairs; yes text.txt | head -n 16 | xargs cat >long.txt",
        quick=True,
    ),
    Program("SQLite", "C", "sqlite3 orders.db '.read orders.sql'", files=["orders.db"], quick=True),
    Program("Zstandard", "C", "zstd -q -T2 -9 --long text.txt", _make("text", 300000), files=["text.txt.zst"]),
    Program(
        "GraphicsMagick",
        "C",
        "gm convert -size 2600x2000 gradient:red-blue -swirl 200 -blur 0x2 -resize 70% -rotate 90 image.ppm",
        files=["image.ppm"],
        variables=_TWO_THREADS,
    ),
    Program(
        "FFmpeg",
        "C, assembly",
        "ffmpeg -v error -f lavfi -i testsrc2=1920x1080 -frames 40 -c:v libx264 -preset veryfast -threads 2 film.264",
        files=["film.264"],
    ),
]
PROGRAMS = SCIENTIFIC + OTHERS

"""Compiles the subjects in test-apps/steering, and runs them with two copies of their table until they are steered."""

import contextlib
import json
import platform
import random
import time
from dataclasses import dataclass
from pathlib import Path

import pytest

from harness.commands import placed
from harness.paths import ROOT
from harness.policies import read_rules, write_policy
from support.needs import require_program
from support.process import finish, run, start, stop

SOURCES = ROOT / "test-apps" / "steering"
COMPILERS = {"gcc": ("gcc", "g++"), "clang": ("clang-19", "clang++-19")}
FORMS = {"pie": ["-fPIE", "-pie"], "fixed": ["-fno-pie", "-no-pie"], "shared": ["-fPIE", "-pie"]}
KERNELS = 10
TABLE = {"name": "table", "function": "make_table", "place": "replicate", "copies": 2}
EVENTS = ["elsewhere", "fault", "rewrite", "trace", "fork"]

on_x86_64 = pytest.mark.skipif(platform.machine() != "x86_64", reason="threads are steered on x86-64 only")


@dataclass(frozen=True)
class Build:
    compiler: str
    level: int
    avx2: bool
    form: str
    more: tuple[str, ...] = ()

    def __str__(self):
        return "".join([f"{self.compiler}-O{self.level}-{self.form}", "-avx2" * self.avx2, *self.more])

    def compile(self, compiler, *arguments):
        if self.avx2 and " avx2 " not in Path("/proc/cpuinfo").read_text():
            pytest.skip("needs a CPU with AVX2")
        vectors = ["-mavx2", "-mtune=skylake"] if self.avx2 else []  # that tuning favours gathers
        flags = [f"-O{self.level}", *vectors, *self.more, f"-I{ROOT}", "-pthread"]
        run([require_program(compiler), *flags, *arguments], timeout=300)

    def kernels(self, name):
        self.compile(COMPILERS[self.compiler][0], "-fPIC", "-shared", SOURCES / "kernels.c", "-o", name)
        return Path(name).resolve()

    def stress(self):
        compiler, form = COMPILERS[self.compiler][0], FORMS[self.form]
        self.compile(compiler, form[0], "-DKERNELS=references", "-c", SOURCES / "kernels.c", "-o", "references.o")
        kernels = self.kernels("libkernels.so") if self.form == "shared" else SOURCES / "kernels.c"
        self.compile(compiler, *form, SOURCES / "stress.c", "references.o", kernels, "-o", "stress")
        return Path("stress").resolve()

    def unwinding(self):
        compiler = COMPILERS[self.compiler][1]
        self.compile(compiler, *FORMS[self.form], "-rdynamic", SOURCES / "unwinding.cpp", "-o", "unwinding")
        return Path("unwinding").resolve()

    def fortran(self):
        self.compile("gfortran", *FORMS[self.form], "-fopenmp", SOURCES / "interpolate.f90", "-o", "interpolate")
        return Path("interpolate").resolve()


class Subject:
    def __init__(self, process):
        self.process = process

    def await_rule(self, condition):
        """Waits until the first rule's entry in the summary, with its figures on replicas merged in, satisfies it."""
        rule = None
        deadline = time.monotonic() + 300
        while time.monotonic() < deadline and self.process.poll() is None:
            with contextlib.suppress(FileNotFoundError, json.JSONDecodeError):
                rule = read_rules("summary.json")[0]
                if condition(rule | rule["replicas"]):
                    return rule | rule["replicas"]
            time.sleep(0.1)
        stop(self.process)
        pytest.fail(f"status {self.process.returncode}\n{self.process.stderr.read()}\n{rule}")

    def await_steering(self, functions=1, share=0.5):
        return self.await_rule(lambda now: now["steered_functions"] >= functions and now["steered_share"] >= share)

    def tell(self, command):
        print(command, file=self.process.stdin, flush=True)
        if self.process.stdout.readline() != command + "\n":
            pytest.fail(f"status {self.process.wait()} after {command}: {self.process.stderr.read()}")

    def end(self):
        return finish(self.process, timeout=300).expect(0)


@contextlib.contextmanager
def running(command, *rules, before=()):
    process = start([*before, *placed(command, write_policy("policy.toml", *rules or [TABLE]), summary="summary.json")])
    try:
        yield Subject(process)
    finally:
        stop(process)


def stress_kernels(build, seed):
    with running([build.stress(), seed]) as subject:
        # gcc -O1 leaves no padding after the getter of three bytes.
        too_short = int((build.compiler, build.level) == ("gcc", 1))
        assert subject.await_steering(KERNELS - too_short)["functions_left_alone"] <= too_short
        first = EVENTS[seed % len(EVENTS)]
        for event in [first, *random.Random(seed).sample(EVENTS, len(EVENTS))]:
            subject.tell(event)
        subject.end()


def stress_unwinding(build, seed):
    beneath = {"name": "beneath", "function": "read_table", "min_size": 1234, "max_size": 1234, "place": "local"}
    with running([build.unwinding(), seed], TABLE, beneath) as subject:
        subject.await_steering()
        subject.tell("more")
        allocations = int(subject.end().stdout)
    assert read_rules("summary.json")[1]["blocks"] == allocations, "a site is the same through a copy"


def stress_fortran(build):
    tables = {"min_size": "1 MiB", "place": "replicate", "copies": 2}
    with running([build.fortran()], tables, before=["env", "OMP_NUM_THREADS=2"]) as subject:
        subject.await_steering()
        Path("stop").touch()
        assert subject.end().stdout == "all sums agree\n"


ONE_ON_EACH_SOCKET = {"OMP_NUM_THREADS": 2, "OMP_PLACES": "{0},{2}", "OMP_WAIT_POLICY": "passive"}  # in the guest

"""The subjects of test_steering.py from each compiler, at each level, with and without AVX2, and in each form."""

import itertools

import pytest

from support.steering import COMPILERS, FORMS, Build, on_x86_64, stress_fortran, stress_kernels, stress_unwinding

pytestmark = on_x86_64

BUILDS = [Build(*choice) for choice in itertools.product(COMPILERS, range(4), (False, True), FORMS)]
EXECUTABLES = [build for build in BUILDS if build.form != "shared"]


@pytest.mark.parametrize("build", BUILDS, ids=str)
def test_kernels(build):
    stress_kernels(build, seed=100 + BUILDS.index(build))


@pytest.mark.parametrize("build", EXECUTABLES, ids=str)
def test_unwinding(build):
    stress_unwinding(build, seed=100 + BUILDS.index(build))


@pytest.mark.parametrize("build", [build for build in EXECUTABLES if build.compiler == "gcc"], ids=str)
def test_fortran(build):
    stress_fortran(build)

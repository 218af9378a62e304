"""The workloads compute the right thing, whatever the number of threads or ranks."""

import re

import pytest

from harness.commands import mpirun
from support.needs import app
from support.process import run

CASES = {
    "pointwise": ("xs-lookup", "--size", "tiny"),
    "multipole": ("xs-lookup", "--size", "tiny", "--method", "multipole", "--batches", 2),
    "pic": ("pic", "--size", "tiny", "--steps", 6),
}


def output(name, *arguments, threads=1):
    return run([app(name), *arguments], env={"OMP_NUM_THREADS": threads, "OMP_WAIT_POLICY": "passive"}).stdout


def figures(text, label):
    return [float(value) for value in re.findall(rf"{label}: (\S+)", text)]


@pytest.mark.parametrize("case", CASES)
def test_threads_do_not_change_the_output(case):
    assert output(*CASES[case], threads=3) == output(*CASES[case])


@pytest.mark.parametrize("case", ["pointwise", "pic"])
def test_ranks_do_not_change_the_output(case, flavour):
    name, *arguments = CASES[case]
    parallel = run(mpirun(flavour, 3, [app(f"{name}-{flavour}"), *arguments]), env={"OMP_NUM_THREADS": 1})
    assert parallel.stdout == output(name, *arguments)


@pytest.mark.parametrize("method", ["unionized", "hash"])
def test_faster_searches_agree_with_the_plain_one(method):
    assert output(*CASES["pointwise"], "--method", method) == output(*CASES["pointwise"], "--method", "nuclide")


@pytest.mark.parametrize("method", ["hash", "multipole"])
def test_each_neutron_is_absorbed_once(method):
    text = output("xs-lookup", "--size", "tiny", "--method", method)
    assert figures(text, "absorptions per neutron") == [pytest.approx(1, abs=0.05)]


def test_a_quarter_of_a_plasma_period_moves_the_energy_into_the_fields():
    text = output("pic", "--size", "tiny", "--steps", 16)
    field, kinetic = figures(text, "field energy"), figures(text, "kinetic energy")
    assert figures(text, "particles") == [8192, 8192]
    assert field[1] > 0.8 * kinetic[0]
    assert field[1] + kinetic[1] == pytest.approx(kinetic[0], rel=0.05)


@pytest.mark.parametrize("arguments", [["--size", "vast"], ["--steps", "0"], ["--steps"], ["--speed", "1"]])
def test_bad_options_are_refused(arguments):
    assert "usage: pic" in run([app("pic"), *arguments], status=2).stderr

"""The transport example and the Fortran one."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest

from harness.commands import mpirun
from harness.paths import BUILD, ROOT
from support.needs import require
from support.process import run
from support.tally import MODES, load_results

MEBIBYTE = 2**20


def transport(flavour, ranks, *, limit=None, threads=1, status=0, **options):
    flags = [word for name, value in options.items() for word in (f"--{name}", value)]
    limited = ["prlimit", f"--data={limit}"] if limit else []
    command = mpirun(flavour, ranks, [*limited, BUILD / "examples" / f"transport-{flavour}", *flags])
    return run(command, env={"OMP_NUM_THREADS": threads, "OMP_WAIT_POLICY": "passive"}, status=status, timeout=300)


def test_transport_gives_the_same_answer_in_every_mode(flavour):
    small = {"particles": 100, "batches": 3, "mesh": 4}
    assert "\ncorrect" in transport(flavour, 1, output="local.npy", **small).stdout
    for mode in MODES:
        transport(flavour, 3, servers=1, mode=mode, threads=2, output="served.npy", **small)
        np.testing.assert_allclose(load_results("served.npy"), load_results("local.npy"), rtol=1e-7)


def test_transport_finds_the_exact_flux_within_its_standard_errors(flavour):
    mesh, side = 8, 20
    printed = transport(flavour, 2, servers=1, mesh=mesh, particles=4000, batches=30, output="flux.npy").stdout
    mean, error = load_results("flux.npy").reshape(2, mesh, mesh * mesh, 5, 6)
    assert mean[..., 1:].sum() == pytest.approx(1, abs=0.012), "every neutron is absorbed once"

    absorption = 1 / float(re.search(r"track length .* exact (\S+)", printed)[1])
    scattering = absorption * mean[..., 0].sum() / mean[..., 1:].sum()

    wave = 2 * np.pi / side
    flight = np.arctan(wave / (absorption + scattering)) / wave
    cosine = np.diff(np.sin(np.linspace(0, 2 * np.pi, mesh + 1))) * mesh / (2 * np.pi)
    flux = (1 / absorption + flight / (1 - scattering * flight) * cosine) / mesh**3
    first_nuclide = scattering * mean[..., 0, 0].sum() / mean[..., 0].sum()
    deviations = (mean[..., 0, 0] - first_nuclide * flux[:, None]) / error[..., 0, 0]
    assert np.abs(deviations).max() < 5
    assert 0.85 < deviations.std() < 1.2


def test_transport_resumes_on_other_servers(flavour):
    transport(flavour, 1, batches=4, particles=200, output="unbroken.npy")
    transport(flavour, 2, servers=1, batches=2, particles=200, checkpoint="saved")
    resumed = transport(flavour, 3, servers=2, batches=4, particles=200, checkpoint="saved", output="resumed.npy")
    assert "resumed after batch 2" in resumed.stdout
    np.testing.assert_allclose(load_results("resumed.npy"), load_results("unbroken.npy"), rtol=1e-7)


def test_transport_holds_a_tally_that_no_rank_may_allocate(flavour):
    large = {"limit": 256 * MEBIBYTE, "nuclides": 320, "mesh": 20, "particles": 100, "batches": 2}
    assert "the tally is too large" in transport(flavour, 1, status=1, **large).stderr
    printed = transport(flavour, 4, servers=3, **large).stdout
    assert "15360000 bins (351.6 MiB)" in printed
    assert "\ncorrect: the worst of 1920 scores" in printed


def test_transport_refuses_bad_options(flavour):
    assert "cannot use --nuclides 321" in transport(flavour, 1, nuclides=321, status=2).stderr


def test_fortran(flavour):
    compiler = require(shutil.which(f"mpifort.{flavour}"), f"mpifort.{flavour} (see tools/packages/test.txt)")
    require((BUILD / "lib/libmemplace-tally-fortran.a").exists(), "a build with Fortran (package gfortran)")
    libraries = [f"-L{BUILD}/lib", f"-Wl,-rpath,{BUILD}/lib", "-lmemplace-tally-fortran", f"-lmemplace-tally-{flavour}"]
    run([compiler, f"-I{BUILD}/include", ROOT / "test-apps/examples/histogram.f90", "-o", "histogram", *libraries])

    for ranks, batches in [(3, 3), (1, 6)]:
        printed = run(mpirun(flavour, ranks, ["./histogram"])).stdout
        totals = np.outer(np.arange(1, batches + 1), [4, 12, 12, 8])
        expected = [totals.mean(axis=0), totals.std(axis=0, ddof=1) / np.sqrt(batches)]
        np.testing.assert_allclose(load_results("histogram.npy"), expected)
        np.testing.assert_allclose(np.loadtxt(printed.splitlines()).T[1:], expected, atol=1e-4)

    Path("histogram.checkpoint").write_text("text")
    failed = run(mpirun(flavour, 1, ["sh", "-c", "./histogram 2>errors"]), status=None)
    assert failed.status != 0
    assert re.match(r"histogram: /\S+/histogram.checkpoint is not a tally checkpoint\n", Path("errors").read_text())

"""A build without MPI, Fortran and memkind says so when asked for them. tools/package/aarch64 makes one."""

from pathlib import Path

from harness.commands import placed, preloaded
from harness.paths import BUILD, PRELOAD
from harness.policies import write_policy
from support.installed import configure_consumer, install
from support.needs import app
from support.process import memplace, run


def test_collectives():
    assert "built with Open MPI or MPICH" in memplace("run", "--collectives", "true", status=125).messages[0]
    assert "built without MPI" in run(preloaded(["true"], [PRELOAD], MEMPLACE_COLLECTIVES=1)).messages[0]
    assert "built without mpich" in memplace("collectives", "tune", "--mpi", "mpich", "mpirun", status=None).messages[0]


def test_memkind(way):
    Path("pm").mkdir()
    policy = write_policy("policy.toml", {"min_size": "1 MiB", "place": "pm"}, options={"pm_directory": "pm"})
    result = run(placed([app("churn")], policy, way=way))
    assert any("memkind" in message and "built without" in message for message in result.messages)
    run(placed([app("where"), "large"], policy, way=way, strict=True), status=125)


def test_tallies_and_fortran():
    prefix = install(Path("prefix").absolute())
    assert not list(BUILD.glob("lib/*tally*"))
    for component in ("tally-mpich", "tally-fortran"):
        result = configure_consumer(prefix, "NONE", f"find_package(memplace REQUIRED {component})", status=1)
        assert f"built without {component}" in " ".join(result.stderr.split())

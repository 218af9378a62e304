"""`memplace doctor` finds what works by trying it. test_doctor_guest.py has its figures for several nodes."""

import json
import os
import platform
import shutil
from pathlib import Path

from harness.commands import mpirun
from harness.paths import MEMPLACE
from support.needs import app, require_mpi, require_numa
from support.process import run

DOCTOR = [MEMPLACE, "doctor", "--format", "json"]


def checks(command, **env):
    found = json.loads(run(command, env={"TMPDIR": Path.cwd(), **env}, timeout=300).stdout)["checks"]
    assert all((check["remedy"] is None) == (check["result"] in ("works", "unneeded")) for check in found)
    assert not list(Path().glob("memplace-doctor.*"))
    return {check["name"]: (check["result"], check["found"]) for check in found}


def test_all_works_here_whatever_the_users_variables():
    require_numa()
    require_mpi("openmpi")
    found = checks(DOCTOR, MEMPLACE_POLICY="absent.toml", MEMPLACE_DRY_RUN=1)
    assert list(found) == ["binding", "moving pages", "huge pages", "preload", "sampling", "steering", "sharing", "MPI"]
    x86_only = ["sampling", "steering"] if platform.machine() == "x86_64" else []
    for name in ["binding", "preload", "sharing", "MPI", *x86_only]:
        assert found[name][0] == "works", found[name]


def test_a_container_that_refuses_the_calls_and_limits_files():
    limited = ["sh", "-c", 'ulimit -f 2048; ulimit -v 4000000; exec "$@"', "sh"]
    found = checks([*limited, app("refuse_numa"), "EPERM", *DOCTOR])
    assert found["binding"][0] == "fails" and "mbind (Operation not permitted)" in found["binding"][1]
    assert found["moving pages"][0] == "fails" and "move_pages" in found["moving pages"][1]
    assert found["steering"][0] == found["sharing"][0] == "fails" and found["preload"][0] == "works"


def test_a_command_without_its_library():
    os.mkdir("bin")
    shutil.copy(MEMPLACE, "bin")
    result, found = checks(["bin/memplace", *DOCTOR[1:]])["preload"]
    assert result == "fails" and "libmemplace.so" in found


def test_the_ranks_of_a_job_share_with_each_other_and_one_speaks():
    require_mpi("mpich")
    found = checks(mpirun("mpich", 2, DOCTOR))
    assert found["sharing"] == ("works", "this host's ranks share one copy of a table")
    assert found["MPI"][0] == "works" and "MPICH" in found["MPI"][1]


def test_a_rank_whose_neighbours_cannot_be_reached():
    found = checks(DOCTOR, PMI_RANK=0, PMI_LOCAL_SIZE=2, PBS_JOBID=f"alone-{os.getpid()}")
    assert found["sharing"] == ("fails", "each rank made a copy of its own")

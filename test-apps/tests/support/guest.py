"""Runs many commands in one boot of tools/numa-guest, since a boot takes about ten seconds."""

import platform
import shlex
from pathlib import Path

import pytest

from harness.commands import MPI_ENVIRONMENT, mpirun, with_variables, words
from harness.paths import BUILD, ROOT
from support.needs import require_program
from support.process import Result, run

# With these, MPICH sends every message through the guest's RDMA device, by UCX and its cache of registrations.
# From 1 KiB the device reads a message straight from the sender's buffer.
OVER_RDMA = {
    "MPIR_CVAR_NOLOCAL": "1",
    "UCX_TLS": "rc_verbs,ud_verbs,self",
    "UCX_NET_DEVICES": "rxe0:1",
    "UCX_IB_REG_METHODS": "rcache",
    "UCX_ZCOPY_THRESH": "1024",
    "UCX_RNDV_THRESH": "8192",
}


def mpirun_over_rdma(ranks, command):
    """The variables go after the launcher, since `mpirun` sets UCX_TLS itself."""
    return mpirun("mpich", ranks, with_variables(OVER_RDMA, command))


def run_in_guest(commands, folder, *, shape="two-socket", rdma=False, timeout=300):
    """Runs {name: command} in order, each for at most `timeout` seconds, and returns {name: Result}.

    They start in `folder`, the only place where what they write outlives the guest. A command that a signal
    kills has the status 128 plus its number, and one that runs out of time has 124 or 137. With `rdma`, the
    guest has a software RDMA device, for commands from `mpirun_over_rdma`.
    """
    if platform.machine() != "x86_64":
        pytest.skip("the guest runs this machine's programs, and is x86-64")
    for program, package in [("qemu-system-x86_64", "qemu-system-x86"), ("busybox", "busybox-static")]:
        require_program(program, package)
    require_program("apt-get", "apt, to fetch the guest's kernel")
    if rdma:
        require_program("rdma", "iproute2")

    logs = folder / "guest-logs"
    logs.mkdir(exist_ok=True)
    script = [f"attend {n} {timeout} {shlex.join(words(command))}\n" for n, command in enumerate(commands.values())]
    (logs / "script").write_text(Path(__file__).with_name("attend.sh").read_text() + "".join(script))
    limit = 600 + 2 * timeout
    guest = [ROOT / "tools/numa-guest", "--shape", shape, "--timeout", limit, "--share", ROOT, "--share", BUILD]
    guest += ["--rdma"] if rdma else []
    run([*guest, "--", *with_variables(MPI_ENVIRONMENT, ["bash", logs / "script"])], cwd=folder, timeout=limit + 300)

    def read(n, kind):
        return (logs / f"{n}.{kind}").read_text(errors="backslashreplace")

    return {
        name: Result(words(command), int(read(n, "status")), read(n, "out"), read(n, "err"))
        for n, (name, command) in enumerate(commands.items())
    }

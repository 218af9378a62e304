"""`run` and `profile` say so when the preload will not reach the program, however that is started."""

import os
import shutil
import struct
import sys
from pathlib import Path

import pytest

from harness.commands import mpirun, placed, profiled
from harness.paths import MEMPLACE
from support.needs import app
from support.process import run

NOBODY = 65534


@pytest.fixture(params=[placed, lambda command: profiled(command, "profile")], ids=["run", "profile"])
def launch(request):
    return request.param


def script(name, text):
    Path(name).write_text(text + "\n")
    Path(name).chmod(0o755)
    return f"./{name}"


def only_message(result):
    [message] = result.messages
    return message


@pytest.mark.parametrize("wrapper", [[], ["env"], ["nice", "timeout", "60"], ["sh", "-c", '"$0"; "$0"']], ids=str)
def test_a_static_program(launch, wrapper):
    result = run(launch([*wrapper, app("static_program")]))
    assert result.stdout.startswith("done\n") and "static_program is statically linked" in only_message(result)


def test_a_static_program_in_a_job_script(launch):
    job = script("job", f"#!/bin/bash\nfor step in 1 2 3; do '{app('static_program')}'; done")
    assert "statically linked" in only_message(run(launch([job])))


def test_a_static_program_under_a_launcher(flavour):
    result = run(placed(mpirun(flavour, 2, [app("static_program")])))
    assert "statically linked" in only_message(result)


def test_a_static_interpreter(launch):
    shutil.copy(app("static_program"), "interpreter")
    assert "interpreter" in only_message(run(launch([script("job", "#! ./interpreter -x")])))


@pytest.mark.parametrize("dropping", [["env", "-i"], ["env", "-u", "LD_PRELOAD"], ["env", "LD_PRELOAD="]], ids=str)
def test_a_dropped_variable(launch, dropping):
    result = run(launch([*dropping, "echo", "ran"]))
    assert result.stdout == "ran\n" and "echo is started with memplace dropped" in only_message(result)


def test_strict_stops_before_the_program(way):
    result = run(placed(["env", "-i", "echo", "ran"], way=way, strict=True), status=125)
    assert result.stdout == "" and "--strict" in only_message(result)


@pytest.mark.parametrize("wrapper", [[], ["sh", "-c", '"$@"; true', "sh"]], ids=["directly", "in a script"])
def test_a_container(launch, wrapper):
    shutil.copy(shutil.which("true"), "apptainer")
    outside = run(launch([*wrapper, "./apptainer", "exec", "image.sif", "./app"]))
    assert "run memplace inside it" in only_message(outside)
    assert run(launch([*wrapper, "./apptainer", "exec", "image.sif", "memplace", "run", "./app"])).messages == []


class TestPrivileged:
    @pytest.fixture
    def program(self):
        if os.getuid() != 0:
            pytest.skip("needs root, to give a file to another user")
        if os.statvfs(".").f_flag & os.ST_NOSUID:
            pytest.skip("needs a temporary folder that is not mounted nosuid")
        shutil.copy(shutil.which("true"), "program")
        os.chown("program", NOBODY, NOBODY)
        return Path("program").absolute()

    @pytest.mark.parametrize("mode", [0o4755, 0o2755], ids=oct)
    def test_is_reported(self, launch, program, mode):
        program.chmod(mode)
        if "NoNewPrivs:\t1" in Path("/proc/self/status").read_text():
            pytest.skip("needs a process that may gain privileges")
        assert "setuid or setgid" in only_message(run(launch([program])))

    def test_bits_that_have_no_effect_are_no_obstacle(self, program):
        program.chmod(0o4755)
        assert run(["setpriv", "--no-new-privs", *profiled([program], "profile")]).messages == []
        assert list(Path("profile").glob("*.heap"))


@pytest.mark.parametrize(("offset", "value", "cause"), [(4, b"\1", "32-bit"), (18, struct.pack("<H", 21), "processor")])
def test_a_program_for_another_machine(offset, value, cause):
    image = bytearray(Path(shutil.which("true")).read_bytes())
    image[offset : offset + len(value)] = value
    Path("program").write_bytes(image)
    Path("program").chmod(0o755)
    assert cause in only_message(run(placed(["./program"], strict=True), status=125))


def test_what_an_application_starts_is_its_own_business():
    code = f"import subprocess; subprocess.run([{str(app('static_program'))!r}], env={{}})"
    result = run(placed([sys.executable, "-c", code]))
    assert (result.stdout, result.messages) == ("done\n", [])


def test_an_inner_run_speaks_once():
    assert "statically" in only_message(run(placed([MEMPLACE, "run", app("static_program")])))

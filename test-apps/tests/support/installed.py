"""Installs the build, and makes projects that use the installed tree."""

from pathlib import Path

from harness.paths import BUILD
from support.process import run


def install(prefix):
    run(["cmake", "--install", BUILD, "--prefix", prefix])
    return prefix


def configure_consumer(prefix, languages, *lines, status=0):
    """Writes a project into the current folder, and configures it in consumer/."""
    opening = ["cmake_minimum_required(VERSION 3.16)", f"project(consumer {languages})"]
    Path("CMakeLists.txt").write_text("\n".join([*opening, *lines, ""]))
    return run(["cmake", "-B", "consumer", f"-DCMAKE_PREFIX_PATH={prefix}"], status=status, timeout=300)

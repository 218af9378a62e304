"""Spack's own Zydis is a static library, and the preload loads it at run time."""

from spack_repo.builtin.packages.zydis.package import Zydis


class ZydisShared(Zydis):  # type: ignore[misc]  # Spack is untyped here
    """The x86 decoder, as a shared library."""

    def cmake_args(self) -> list[str]:
        return [
            self.define("ZYDIS_BUILD_SHARED_LIB", True),
            self.define("ZYAN_SYSTEM_ZYCORE", True),
            self.define("ZYDIS_BUILD_EXAMPLES", False),
            self.define("ZYDIS_BUILD_TOOLS", False),
        ]

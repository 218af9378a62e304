"""The installed tree, after a move to a path with a space, and the packages made of it."""

import os
import re
import shlex
import shutil
from pathlib import Path

import pytest

from harness.commands import mpirun
from harness.paths import BUILD, ROOT
from support.installed import configure_consumer, install
from support.needs import app, require, require_mpi, require_program
from support.process import memplace, run

VERSION = re.search(r"project\(memplace VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[1]
STAGING = """
#include <memplace/stage.h>
int main(void) {
    memplace_stage* stage;
    return memplace_stage_create(4096, 0, MEMPLACE_STAGE_LOCAL_NODE, &stage);
}
"""


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    return install(folder / "first").rename(folder / "moved here")


def on_path(prefix):
    return {"PATH": f"{prefix}/bin:{os.environ['PATH']}"}


def try_loop(prefix):
    result = run([ROOT / "tools/package/try-loop", app("pic"), "--size", "tiny"], env=on_path(prefix), timeout=300)
    assert f"passed with {prefix}/bin/memplace" in result.stdout


def dynamic_section(file):
    return run([require_program("readelf", "binutils"), "--dynamic", file]).stdout


class TestTree:
    def test_runs_the_loop(self, tree):
        try_loop(tree)

    def test_has_every_product_and_nothing_of_the_tests(self, tree):
        for folder in ("bin", "lib", "libexec/memplace"):
            built = {file.name for file in (BUILD / folder).glob("*")}
            assert {file.name for file in (tree / folder).glob("*")} - {"cmake", "pkgconfig"} == built
        assert all("memplace" in file.name for file in [*tree.glob("bin/*"), *tree.glob("lib/lib*")])
        assert set(os.listdir(tree / "include/memplace")) == set(os.listdir(ROOT / "interposer/api/include/memplace"))

    def test_libraries_are_versioned(self, tree):
        libraries = list(tree.glob("lib/*.so"))
        assert tree / "lib/libmemplace.so" in libraries
        for library in libraries:
            assert library.resolve() == library.with_name(f"{library.name}.{VERSION}")
            assert f"soname: [{library.name}.{VERSION.split('.')[0]}]" in dynamic_section(library)

    def test_nothing_leads_back_to_the_build(self, tree):
        for file in filter(Path.is_file, tree.rglob("*")):
            content = file.read_bytes()
            if content.startswith(b"\x7fELF"):
                for paths in re.findall(r"path: \[(.*)\]", dynamic_section(file)):
                    assert all(path.startswith(("/", "$ORIGIN/")) for path in paths.split(":")), file
                    assert str(BUILD) not in paths, file
            elif file.suffix != ".a":
                assert not re.search(rf"{re.escape(f'{ROOT}/')}|{tree.parent.name}".encode(), content), file

    def test_example_policies(self, tree):
        examples = list(tree.glob("share/memplace/examples/*.toml"))
        assert len(examples) == len(list(ROOT.glob("docs/examples/*.toml"))) > 0
        for example in examples:
            run([tree / "bin/memplace", "run", "-p", example, "--dry-run", "true"])

    def test_the_bare_preload_brings_the_others(self, tree):
        require_mpi("mpich")
        variables = {"LD_LIBRARY_PATH": tree / "lib", "LD_PRELOAD": "libmemplace.so", "MEMPLACE_COLLECTIVES": 1}
        result = run(["cat", "/proc/self/maps"], env=variables)
        assert f"{tree}/lib/libmemplace-mpi-mpich.so" in result.stdout and result.stderr == ""

    @pytest.mark.parametrize("through_link", [False, True])
    def test_module_file(self, tree, through_link):
        command = require(next(Path("/usr").glob("lib*/**/modulecmd.tcl"), None), "environment-modules")
        modules = tree / "share/modulefiles"
        if through_link:
            Path("site/memplace").mkdir(parents=True)
            Path("site/memplace", VERSION).symlink_to(modules / "memplace" / VERSION)
            modules = Path("site").absolute()
        script = 'eval "$(tclsh "$0" bash load memplace)"; command -v memplace'
        assert run(["bash", "-c", script, command], env={"MODULEPATH": modules}).stdout == f"{tree}/bin/memplace\n"


class TestConsumers:
    def test_cmake(self, tree):
        require_mpi("mpich")
        Path("staging.c").write_text(STAGING)
        shutil.copy(ROOT / "test-apps/examples/histogram.f90", ".")
        configure_consumer(
            tree,
            "C",
            f"set(CMAKE_Fortran_COMPILER {require_program('mpifort.mpich', 'libmpich-dev')})",
            "enable_language(Fortran)",
            f"find_package(memplace {VERSION} REQUIRED stage tally-mpich tally-fortran)",
            "add_executable(staging staging.c)",
            "target_link_libraries(staging memplace::stage)",
            "add_executable(histogram histogram.f90)",
            "target_link_libraries(histogram memplace::tally-fortran memplace::tally-mpich)",
            "add_custom_target(placed ALL COMMAND memplace::cli run --summary summary.json $<TARGET_FILE:staging>)",
        )
        run(["cmake", "--build", "consumer"], timeout=300)
        assert Path("consumer/summary.json").exists()
        run(mpirun("mpich", 1, ["consumer/histogram"]))
        assert Path("histogram.npy").exists()

    def test_cmake_names_what_is_missing(self, tree):
        result = configure_consumer(tree, "NONE", "find_package(memplace REQUIRED tally-lam)", status=1)
        assert "built without tally-lam" in " ".join(result.stderr.split())

    def test_pkg_config(self, tree):
        def flags(*query):
            return shlex.split(run(["pkg-config", *query], env={"PKG_CONFIG_PATH": tree / "lib/pkgconfig"}).stdout)

        Path("staging.c").write_text(STAGING)
        run(["cc", "staging.c", "-o", "staging", *flags("--cflags", "--libs", "memplace-stage")])
        run(["./staging"], env={"LD_LIBRARY_PATH": tree / "lib"})
        assert flags("--modversion", "memplace") == [VERSION]
        assert Path(*flags("--variable=preload", "memplace")).samefile(tree / "lib/libmemplace.so")


class TestManual:
    def test_each_command_has_a_page_with_all_its_options(self, tree):
        mandoc = require_program("mandoc")
        paths = [[]]
        for path in paths:
            usage, _, commands = memplace(*path, "--help").stdout.partition("Subcommands:")
            paths += [[*path, name] for name in re.findall(r"^  ([a-z]\S*)", commands, re.MULTILINE)]
            page = tree / "share/man/man1" / f"{'-'.join(['memplace', *path])}.1"
            text = re.sub(".\b", "", run([mandoc, "-T", "ascii", "-W", "error", page]).stdout)
            assert set(re.findall(r"^  (?:-\w,)?(--[\w-]+)", usage, re.MULTILINE)) <= set(re.findall(r"--[\w-]+", text))
        assert len(paths) == len(os.listdir(tree / "share/man/man1")) > 8

    @pytest.mark.parametrize(
        ("line", "reply"),
        [
            ("pr", "words profile"),
            ("pl", "words"),
            ("model ta", "words tally"),
            ("run --stri", "words --strict"),
            ("run -p ", "files"),
            ("run -p policy.toml --strict ", "program 4"),
            ("run -- ./app --stri", "program 2"),
            ("run ./app -p ", "program 1"),
            ("report ", "files"),
            ("report one.json ", "files"),
            ("report profile --by l", "words line"),
            ("advise ", "folders"),
            ("do", "words doctor"),
            ("status 1 --w", "words --watch"),
            ("report profile --format j", "words json"),
            ("report profile --format = j", "words json"),
        ],
    )
    def test_completion(self, line, reply):
        assert memplace("complete", "--", *line.split(" ")).stdout.split() == reply.split()

    def test_bash(self, tree):
        script = (
            """source "$0"; COMP_WORDS=("$@") COMP_CWORD=$(($# - 1)); _memplace memplace; echo "${COMPREPLY[*]}" """
        )
        complete = ["bash", "-c", script, tree / "share/bash-completion/completions/memplace", "memplace"]
        assert run([*complete, "run", "--stri"], env=on_path(tree)).stdout == "--strict\n"
        assert "pkg-config" in run([*complete, "run", "--", "pkg-conf"], env=on_path(tree)).stdout

    def test_fish(self, tree):
        def complete(line):
            file = tree / "share/fish/vendor_completions.d/memplace.fish"
            command = [
                require_program("fish"),
                "--no-config",
                "-c",
                "source $argv[1]; complete -C $argv[2]",
                file,
                line,
            ]
            return run(command, env=on_path(tree) | {"HOME": Path.cwd()}).stdout

        assert complete("memplace run --stri") == "--strict\n"
        assert "pkg-config" in complete("memplace run -- pkg-conf")

    def test_zsh(self, tree):
        script = 'compadd() { echo $@ }; words=(memplace run --stri) CURRENT=3; autoload -U "$0"; _memplace'
        command = [require_program("zsh"), "-fc", script, tree / "share/zsh/site-functions/_memplace"]
        assert run(command, env=on_path(tree)).stdout == "-- --strict\n"


class TestPackages:
    @staticmethod
    def pack(generator, pattern):
        run(["cpack", "--config", BUILD / "CPackConfig.cmake", "-G", generator, "-B", Path.cwd()], timeout=600)
        [package] = Path().glob(pattern)
        return package

    def test_deb(self):
        require_program("dpkg-shlibdeps", "dpkg-dev")
        package = self.pack("DEB", f"memplace_{VERSION}_*.deb")
        depends = run(["dpkg-deb", "--field", package, "Depends"]).stdout
        assert all(name in depends for name in ("libc6 (>=", "libhwloc", "libunwind")) and "mpi" not in depends
        assert all(" root/root " in line for line in run(["dpkg-deb", "--contents", package]).stdout.splitlines())
        run(["dpkg-deb", "--extract", package, "root"])
        assert Path("root/usr/share/man/man1/memplace-run.1.gz").exists()
        try_loop(Path("root/usr").absolute())

    def test_tarball(self):
        require_program("patchelf")
        glibc = os.confstr("CS_GNU_LIBC_VERSION").split()[1]
        package = self.pack("TGZ", f"memplace-{VERSION}-*-glibc{glibc}.tar.gz")
        prefix = Path("my tools").absolute()
        prefix.mkdir()
        run(["tar", "-xf", package, "-C", prefix, "--strip-components", 1])
        assert f"glibc {glibc} or later" in (prefix / "README").read_text()
        try_loop(prefix)

        trace = run([prefix / "bin/memplace", "profile", app("churn")], env={"LD_DEBUG": "libs"}).stderr
        loaded = {Path(path) for path in re.findall(r"calling init: (.+)", trace)}
        assert any(path.name.startswith("libunwind") for path in loaded)
        foreign = [path.name for path in loaded if not path.is_relative_to(prefix)]
        assert all(re.match(r"ld-|lib(c|dl|m|pthread|rt)\.so", name) for name in foreign), foreign


@pytest.mark.parametrize(
    ("option", "hiding"),
    [("MEMPLACE_MPI", "-DMPI_C_COMPILER=/bin/false"), ("MEMPLACE_FORTRAN", "-DCMAKE_Fortran_COMPILER=NOTFOUND")],
)
def test_a_part_that_is_insisted_on_must_be_found(option, hiding):
    options = ["-DMEMPLACE_FORTRAN=OFF", f"-D{option}=ON", hiding]
    assert f"{option} is ON, but" in run(["cmake", "-S", ROOT, "-B", ".", *options], status=1, timeout=300).stderr


def test_the_spack_recipe_sets_real_options():
    [recipe] = ROOT.glob("tools/package/spack/**/packages/memplace/package.py")
    text, cache = recipe.read_text(), (BUILD / "CMakeCache.txt").read_text()
    options = re.findall(r'"(MEMPLACE_\w+)"', text)
    assert options and all(f"\n{option}:" in cache for option in options)
    assert recipe.parents[int(re.search(r"parents\[(\d+)\]", text)[1])] == ROOT

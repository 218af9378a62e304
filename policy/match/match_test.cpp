#include <gtest/gtest.h>

#include "policy/match/function_name.h"
#include "policy/match/glob.h"
#include "policy/match/python.h"
#include "policy/match/rules.h"

namespace memplace::match {
namespace {

TEST(Glob, CoversTheWholeText) {
    EXPECT_TRUE(glob("openmc::Nuclide::*", "openmc::Nuclide::init"));
    EXPECT_TRUE(glob("*::d?fine", "a::b::define"));
    EXPECT_TRUE(glob("*a*ab", "aaaab"));
    EXPECT_TRUE(glob("**", ""));
    EXPECT_TRUE(glob("operator[]", "operator[]"));
    EXPECT_TRUE(glob("operator\\*", "operator*"));
    EXPECT_FALSE(glob("operator\\*", "operator+"));
    EXPECT_FALSE(glob("solve", "solver"));
    EXPECT_FALSE(glob("solve", "resolve"));
    EXPECT_FALSE(glob("?", ""));
}

TEST(Glob, ModulesGoByFileNameWithOrWithoutVersion) {
    for (const char* pattern :
         {"libfoo", "libfoo.so", "libfoo.so.1", "libfoo.so.1.2", "libf*", "/usr/*/libfoo.so.1.2"}) {
        EXPECT_TRUE(names_module(pattern, "/usr/lib/libfoo.so.1.2")) << pattern;
    }
    EXPECT_FALSE(names_module("lib", "/usr/lib/libfoo.so"));
    EXPECT_FALSE(names_module("warpx", "/bin/warpx.3d"));
}

TEST(Glob, SourcesGoByAnyTail) {
    EXPECT_TRUE(names_source("mesh.c", "/src/grid/mesh.c"));
    EXPECT_TRUE(names_source("grid/*.c", "/src/grid/mesh.c"));
    EXPECT_FALSE(names_source("esh.c", "/src/grid/mesh.c"));
}

TEST(FunctionName, DropsAllButTheName) {
    const std::array<std::array<std::string_view, 3>, 12> cases{{
        {"_ZN5amrex7BaseFabIdE6defineEv", "amrex::BaseFab<double>::define", "amrex::BaseFab::define"},
        {"_ZNK3Foo4nameB5cxx11Ev", "Foo::name", "Foo::name"},
        {"_Z5solveIfEvPT_._omp_fn.0", "solve<float>", "solve"},
        {"_ZN12_GLOBAL__N_14growEm.isra.0", "(anonymous namespace)::grow", "(anonymous namespace)::grow"},
        {"_ZZNK1A3runEiENKUliE_clEi", "A::run::{lambda#1}::operator()", "A::run::{lambda#1}::operator()"},
        {"_ZN1AlsIiEEvT_", "A::operator<< <int>", "A::operator<<"},
        {"__mesh_MOD_refine", "mesh::refine", "mesh::refine"},
        {"mesh_mp_refine_", "mesh::refine", "mesh::refine"},
        {"_QMmeshPrefine", "mesh::refine", "mesh::refine"},
        {"step.0", "step", "step"},
        {"memcpy@@GLIBC_2.14", "memcpy", "memcpy"},
        {"_Znot_mangled", "_Znot_mangled", "_Znot_mangled"},
    }};
    for (const auto& [symbol, full, plain] : cases) {
        EXPECT_EQ(FunctionName(symbol).full(), full);
        EXPECT_EQ(FunctionName(symbol).plain(), plain);
    }
}

TEST(FunctionName, RustsTwoManglingsAgree) {
    const std::array<std::array<std::string_view, 3>, 3> cases{{
        {"mesh::Grid::build", "_ZN4mesh13Grid$LT$T$GT$5build17h0123456789abcdefE.llvm.42",
         "_RINvMCs1_4meshINtB3_4GriddE5buildhEB3_"},
        {"<mesh::Table as mesh::Load>::load",
         "_ZN42_$LT$mesh..Table$u20$as$u20$mesh..Load$GT$4load17h0123456789abcdefE",
         "_RNvXCs1_4meshNtB2_5TableNtB2_4Load4load"},
        {"mesh::refine", "_ZN4mesh6refine17h0123456789abcdefE", "_RNvCs1_4mesh6refine.llvm.42"},
    }};
    for (const auto& [name, legacy, v0] : cases) {
        EXPECT_EQ(FunctionName(legacy).plain(), name);
        EXPECT_EQ(FunctionName(v0).plain(), name);
    }
}

TEST(FunctionName, AGoNameKeepsItsDots) {
    EXPECT_EQ(FunctionName("main.main").plain(), "main.main");
    EXPECT_EQ(FunctionName("runtime.asmcgocall.abi0").plain(), "runtime.asmcgocall");
    EXPECT_EQ(FunctionName("a.org/mesh.(*Grid[go.shape.int]).Build").plain(), "a.org/mesh.Grid.Build");
    EXPECT_EQ(FunctionName("solve.avx2").plain(), "solve");
    EXPECT_TRUE(FunctionName("solve.unheard_of").matches("solve"));
}

TEST(FunctionName, MatchesEverySpelling) {
    for (const char* pattern : {"amrex::BaseFab::define", "*<double>::define", "_ZN5amrex7BaseFabIdE6defineEv"}) {
        EXPECT_TRUE(FunctionName("_ZN5amrex7BaseFabIdE6defineEv").matches(pattern)) << pattern;
    }
    EXPECT_TRUE(FunctionName("__mesh_MOD_refine").matches("refine"));
    EXPECT_TRUE(FunctionName("dgemm_").matches("dgemm"));
    EXPECT_FALSE(FunctionName("_ZN5amrex7BaseFabIdE6defineEv").matches("define"));
}

TEST(FunctionName, OnlyFortranIgnoresLetterCase) {
    for (const char* pattern : {"REFINE", "Mesh::Refine", "MESH::*"})
        EXPECT_TRUE(FunctionName("__mesh_MOD_refine").matches(pattern)) << pattern;
    EXPECT_TRUE(FunctionName("dgemm_").matches("DGEMM"));
    EXPECT_FALSE(FunctionName("refine").matches("REFINE"));
    EXPECT_FALSE(FunctionName("_Z6refineRSt6vectorIiSaIiEES2_").matches("REFINE"));
}

TEST(FunctionName, ANameThatDoublesAgainAndAgainIsCutShort) {
    std::string symbol = "_Z1fI1AIiiE";  // each argument is A<previous, previous>
    for (const char previous : std::string_view("123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"))
        symbol += std::string("S0_IS") + previous + "_S" + previous + "_E";
    symbol += "Evv";
    EXPECT_EQ(FunctionName(symbol).plain(), "f");
    EXPECT_GT(FunctionName(symbol).full().size(), 8000);
}

TEST(Python, AMethodGoesWithOrWithoutItsClass) {
    const FunctionName name("py::Solver.step");
    EXPECT_EQ(name.plain(), "Solver.step");
    for (const char* pattern : {"Solver.step", "step", "Solver.*"}) EXPECT_TRUE(name.matches(pattern)) << pattern;
    for (const char* pattern : {"Solver", "Other.step", "tep"}) EXPECT_FALSE(name.matches(pattern)) << pattern;
}

TEST(Python, TheUsersCodeIsWhatIsNotInstalled) {
    const auto kind = [](const char* file) { return kind_of_python_code(file, "<module>", false); };
    for (const char* file : {"/home/a/python3.12/job.py", "/home/a/bin/job.py", "<stdin>", "/tmp/ipykernel_1/2.py"})
        EXPECT_EQ(kind(file), PythonCode::kOwn) << file;
    for (const char* file : {"/env/lib/python3.12/site-packages/a/b.py", "/env/bin/app", "<string>"})
        EXPECT_EQ(kind(file), PythonCode::kInstalled) << file;
    EXPECT_EQ(kind("/usr/lib64/python3.9/json/decoder.py"), PythonCode::kStandard);
    EXPECT_EQ(kind("<frozen importlib._bootstrap>"), PythonCode::kImporter);
}

TEST(Python, ALineIsSelectedByItsNumber) {
    EXPECT_TRUE(selects_line("solver.py : 42", "/job/solver.py", 42));
    EXPECT_TRUE(selects_line("job/*.py", "/job/solver.py", 42));
    EXPECT_FALSE(selects_line("solver.py:4", "/job/solver.py", 42));
}

TEST(Rules, AllKeysThatAreGivenMustHold) {
    const std::array<plan::Text, 1> pattern;
    const std::array ids{SiteId{7}};
    plan::Rule rule;
    EXPECT_TRUE(selects_site(rule, 0, SiteId{1}));
    rule.functions.point_at(pattern);
    rule.files.point_at(pattern);
    EXPECT_FALSE(selects_site(rule, kFunctionKey | kModuleKey, SiteId{1}));
    EXPECT_TRUE(selects_site(rule, kFunctionKey | kFileKey, SiteId{1}));
    rule.sites.point_at(ids);
    EXPECT_FALSE(selects_site(rule, kFunctionKey | kFileKey, SiteId{1}));
    EXPECT_TRUE(selects_site(rule, kFunctionKey | kFileKey, SiteId{7}));
}

TEST(Rules, SourceRangesBelongToOneRule) {
    const std::array<plan::SourceRange, 3> ranges{{{0, {10, 20}}, {0, {50, 60}}, {2, {15, 55}}}};
    EXPECT_TRUE(selects_code(0, ranges, 10));
    EXPECT_FALSE(selects_code(0, ranges, 20));
    EXPECT_TRUE(selects_code(0, ranges, 59));
    EXPECT_FALSE(selects_code(1, ranges, 16));
    EXPECT_TRUE(selects_code(2, ranges, 30));
}

}  // namespace
}  // namespace memplace::match

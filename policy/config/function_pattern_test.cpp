#include "policy/config/function_pattern.h"

#include <gmock/gmock.h>

#include "policy/base/error.h"
#include "policy/match/glob.h"

namespace memplace::config {
namespace {

TEST(FunctionPattern, EveryPastedFormIsTheName) {
    for (const char* pasted : {
             " ns::solve ",
             "::ns::solve",
             "`ns::solve`",
             "\u2018void ns::solve(int)\u2019",
             "ns::solve()",
             "ns::solve();",
             "static inline std::vector<int, Pool<int>> *ns::solve(int (*f)(), long n = 3) const noexcept override {",
             "decltype(auto) ns::solve(Grid&) &&",
             "void ns::solve(T) [with T = double]",
             "ns::solve[abi:cxx11](int) [clone .isra.0]",
             "ns::solve [clone .cold]",
             "ns::solve  solver.cpp:42",
             "ns::solve+0x1f",
             "ns::solve(int)+0x1f (/opt/app)",
             "Breakpoint 1, ns::solve (n=3) at solver.cpp:42",
             R"(#1  0x000055555555517d in ns::solve (name=0x402004 "a)\"b", n=3) at solver.cpp:42)",
             "#2  0x00007ffff7fc1109 in ns::solve(int) () from /opt/libsolver.so",
             "frame #0: 0x0000000100003f60 app`ns::solve(n=3) at solver.cpp:42:5",
             "#1 0x55d1c2 in ns::solve(int) /src/solver.cpp:42:3",
             "==4242==    by 0x1091A5: ns::solve(int) (solver.cpp:42)",
             "42.10%  [.] ns::solve",
             "0000000000001139 T ns::solve(int)",
             "0000000000001139 <_ZN2ns5solveEi>:",
             "<ns::solve(int)+31>",
             "./app(_ZN2ns5solveEi+0x1f) [0x55d1c2]",
             "_ZN2ns5solveEi",
             "_ZN2ns5solveEi._omp_fn.0",
             "_ZN2ns5solveEi@plt",
             "__ns_MOD_solve",
             "ns_mp_solve_",
             "_QMnsPsolve",
         }) {
        EXPECT_EQ(parse_function(pasted), "ns::solve") << pasted;
    }
}

TEST(FunctionPattern, IsSpelledAsTheDemanglerDoes) {
    const std::map<std::string, std::string> names{
        {"double *ns::Grid<int,2>::at(int (*)(int), long) const", "ns::Grid<int, 2>::at"},
        {"Box< Box<unsigned int *>>::grow", "Box<Box<unsigned int*> >::grow"},
        {"Functor::operator()(int)", "Functor::operator()"},
        {"void* Pool::operator new[](unsigned long)", "Pool::operator new[]"},
        {"Vector Vector::operator * (double)", "Vector::operator\\*"},
        {"Vector::operator*(double)", "Vector::operator\\*"},
        {"Log& Log::operator<< <int>(int)", "Log::operator<< <int>"},
        {"Size::operator unsigned long() const", "Size::operator unsigned long"},
        {"void {anonymous}::grow(int)", "(anonymous namespace)::grow"},
        {"A::run(int) const::{lambda(int)#1}::operator()(int) const", "A::run::{lambda#1}::operator()"},
        {"non-virtual thunk to A::run()", "non-virtual thunk to A::run"},
        {"_Z5solveIPfEvT_", "solve<float\\*>"},
        {"void *::grow(int)", "*::grow"},
        {"SUBROUTINE Solve(a, n)", "Solve"},
        {"pure real(8) function norm(x) result(y)", "norm"},
        {"call solve", "solve"},
    };
    for (const auto& [typed, name] : names) EXPECT_EQ(parse_function(typed), name) << typed;
}

TEST(FunctionPattern, KnowsPython) {
    for (const char* name : {"<module>", "Solver.cold_start", "outer.<locals>.inner"})
        EXPECT_EQ(parse_function(name), name);
    EXPECT_EQ(parse_function(R"(  File "/job/solver.py", line 42, in step)"), "step");
    EXPECT_EQ(parse_function("def step(self, n):"), "step");
    EXPECT_EQ(parse_function("Solver.step  solver.py:42"), "Solver.step");
    EXPECT_THROW(parse_function("solver.py:42"), InputError);
}

TEST(FunctionPattern, KnowsRustAndGo) {
    EXPECT_EQ(parse_function("mesh::Grid::build::h0123456789abcdef"), "mesh::Grid::build");
    EXPECT_EQ(parse_function("<mesh::Table as mesh::Load>::load  mesh.rs:7"), "<mesh::Table as mesh::Load>::load");
    EXPECT_EQ(parse_function("a.org/mesh.(*Grid).Build(0xc000012345)"), "a.org/mesh.Grid.Build");
}

TEST(FunctionPattern, LeavesACleanOneAlone) {
    for (const char* name : {"f", "at", "call", "*", "amrex::*::define", "(anonymous namespace)::*", "F::operator()",
                             "*::operator*", "*operator new*", "V::operator\\*", "operators::add", "my_operator",
                             "Grid<int, *>::at", "* thunk to *", "*._omp_fn.*", "main.main", "dgemm_", "MAIN__"})
        EXPECT_EQ(parse_function(name), name);
}

TEST(FunctionPattern, ANameThatLooksPastedCanBeSpelledExactly) {
    for (const std::string name :
         {"julia_next+1", "run(fast)", "lib`solve", "-[Grid solve:]", "in place", "'quoted'", "(int)"}) {
        const std::string pattern = parse_function(spelled_for_policy(name));
        EXPECT_TRUE(match::glob(pattern, name)) << name;
        EXPECT_FALSE(match::glob(pattern, "solve")) << name;
        EXPECT_EQ(parse_function(pattern), pattern);
    }
    EXPECT_EQ(parse_function(" \\next+1 "), "\\next+1");
    EXPECT_EQ(spelled_for_policy("ns::solve"), "ns::solve");
    EXPECT_EQ(spelled_for_policy("V::operator\\*"), "V::operator\\*");
}

TEST(FunctionPattern, RefusesWhatIsNotOneFunction) {
    const std::map<std::string, std::string> causes{
        {"setup, solve", "as a list"},
        {"setup(), solve()", "as a list"},
        {"setup solve", "as a list"},
        {"(int)", "names no function"},
        {"solver.c:42", "the key file"},
        {"libsolver.so.1+0x1abd0", "the key module"},
        {'*' + std::string(1025, '?'), "may follow a *"},
    };
    for (const auto& entry : causes) {
        EXPECT_THAT([&] { parse_function(entry.first); },
                    testing::ThrowsMessage<InputError>(testing::HasSubstr(entry.second)));
    }
}

}  // namespace
}  // namespace memplace::config

#include "profiler/analysis/wrappers.h"

#include <gmock/gmock.h>

#include "policy/base/files.h"
#include "profiler/analysis/made_up_profile.h"

namespace memplace::analysis {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// The function of each stack, in a program that has just these.
std::vector<std::string> functions_of(const std::vector<std::vector<std::string>>& stacks) {
    MadeUpProfile made;
    Bytes size = kGiB;  // falling, so that the model keeps the order
    for (const auto& stack : stacks) made.allocate(stack, {{1, --size}});
    std::vector<std::string> functions;
    for (const Site& site : made.model().sites) functions.push_back(site.function);
    return functions;
}

TEST(Wrappers, ListedOnesAreSkipped) {
    EXPECT_THAT(functions_of({{"operator new", "std::vector::_M_default_append", "Mesh::Mesh", "main"},
                              {"xmalloc", "my::PoolAllocator::take", "read_input", "main"}}),
                ElementsAre("Mesh::Mesh", "read_input"));
}

TEST(Wrappers, AFunctionThatPassesOnTheRequestsOfSeveralCallersIsOne) {
    EXPECT_THAT(functions_of({{"get", "fields", "main#1"}, {"get", "particles", "main#2"}}),
                ElementsAre("fields", "particles"));
    EXPECT_THAT(functions_of({{"raw", "get", "fields", "main#1"}, {"raw", "get", "particles", "main#2"}}),
                ElementsAre("fields", "particles"));
}

TEST(Wrappers, OneCallerIsNotSeveral) {
    EXPECT_THAT(functions_of({{"table", "main#1"}, {"table", "main#2"}}), ElementsAre("table", "table"));
    EXPECT_THAT(functions_of({{"tree", "main"}, {"tree", "tree#2", "main"}}), ElementsAre("tree", "tree"));
    EXPECT_THAT(functions_of({{"table", "?#1"}, {"table", "?#2"}}), ElementsAre("table", "table"));
}

TEST(Wrappers, AFunctionThatDoesMoreIsNone) {
    EXPECT_THAT(functions_of({{"mesh#1", "a"}, {"mesh#2", "a"}, {"mesh#1", "b"}}), ElementsAre("mesh", "mesh", "mesh"));
    EXPECT_THAT(functions_of({{"big_filter", "a"}, {"big_filter", "b"}}), ElementsAre("big_filter", "big_filter"));
}

TEST(Wrappers, NorIsTheInvokerOfALambda) {
    const std::string invoker = "std::_Function_handler<void , fields::{lambda}>::_M_invoke";
    EXPECT_THAT(functions_of({{"std::vector::resize", invoker, "for_boxes"}}), ElementsAre(invoker));
}

TEST(Wrappers, ThreadsAreNotCallers) {
    MadeUpProfile made;
    made.allocate({"region"}, {{}}, {"team_start"});
    made.allocate({"region"}, {{}}, {"fork_team", "main"});
    EXPECT_EQ(made.model().sites.at(0).function, "region");
}

TEST(Wrappers, OnlyASymbolNamesASite) {
    EXPECT_THAT(functions_of({{"?", "exported", "main"}, {"std::sort", "?"}, {"std::sort", "std::thread::run"}}),
                ElementsAre("exported", "", "std::thread::run"));
}

TEST(Wrappers, TheManualListsThemAll) {
    const std::string manual = read_file(MEMPLACE_SOURCE_DIR "/docs/internals/reports.md");
    for (const std::string_view pattern : listed_wrappers()) {
        EXPECT_TRUE(testing::Value(manual, HasSubstr('`' + std::string(pattern) + '`'))) << pattern;
    }
}

}  // namespace
}  // namespace memplace::analysis

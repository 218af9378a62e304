#include "interposer/job/output_path.h"

#include <gtest/gtest.h>

namespace memplace::job {
namespace {

constexpr PathFacts kFacts{"n07", "991", 3, 4242};

TEST(OutputPath, ExpandsPlaceholders) {
    const OutputPath path("/out/%j/%h-%r-%p.100%%r", kFacts);
    EXPECT_EQ(path.text.view(), "/out/991/n07-3-4242.100%r");
    EXPECT_TRUE(path.tells_ranks_apart);
    EXPECT_FALSE(OutputPath("/%h/%%r", kFacts).tells_ranks_apart);
}

TEST(OutputPath, TheRankGoesBeforeTheExtension) {
    for (const auto& [pattern, expected] :
         {std::pair{"/a.b/s.json", "/a.b/s.rank3.json"}, {"/a.b/s", "/a.b/s.rank3"}, {"/.s", "/.s.rank3"}}) {
        OutputPath path(pattern, kFacts);
        path.add_rank(3);
        EXPECT_EQ(path.text.view(), expected);
    }
}

}  // namespace
}  // namespace memplace::job

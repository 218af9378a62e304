#include "policy/config/hidden_rules.h"

#include <gmock/gmock.h>

namespace memplace::config {
namespace {

std::vector<std::string> warnings_for(const std::vector<std::string>& selectors) {
    std::string text;
    for (const std::string& keys : selectors) text += "[[rule]]\nplace = 'pool'\n" + keys + '\n';
    return hidden_rules(parse_policy(text, "p"));
}

TEST(HiddenRules, AWiderRuleHidesOnlyWhenItComesFirst) {
    const std::vector<std::pair<std::string, std::string>> wide_and_narrow{
        {"", "function = 'solve'"},
        {"min_size = '1K'", "min_size = '1M'\nmodule = 'libm'"},
        {"function = 'ns::*'", "function = ['ns::solve(int)', 'ns::s?t*']"},
        {"function = 'ns::stock'", "function = 'ns::stock<double>'"},
        {"function = 'a*'", "function = 'a?'"},
        {"function = ['a', 'b']", "function = 'b'"},
        {"module = 'libm'", "module = '/lib/libm.so.6'"},
        {"file = 'mesh.c'", "file = 'grid/mesh.c:42'"},
        {"site = ['00000000000000aa', '00000000000000bb']", "site = '00000000000000aa'"},
        {"ranks = [2, '0-1', 7]", "ranks = '1-2'"},
        {"", "lifetime = 'short'"},
    };
    for (const auto& [wide, narrow] : wide_and_narrow) {
        EXPECT_EQ(warnings_for({wide, narrow}).size(), 1) << wide << " before " << narrow;
        EXPECT_EQ(warnings_for({narrow, wide}).size(), 0) << narrow << " before " << wide;
    }
}

TEST(HiddenRules, SeveralMayHideOneTogether) {
    EXPECT_THAT(warnings_for({"min_size = 101", "max_size = 100", "function = 'f'"}),
                testing::ElementsAre(testing::StartsWith(
                    R"(p:7: warning: rule "rule 3" is hidden by "rule 1" (line 1) and "rule 2" (line 4))")));
    EXPECT_EQ(warnings_for({"min_size = 102", "max_size = 100", "function = 'f'"}).size(), 0);
    EXPECT_EQ(warnings_for({"lifetime = 'short'", "lifetime = 'long'", "function = 'f'"}).size(), 1);
    EXPECT_EQ(warnings_for({"lifetime = 'short'", "lifetime = 'long'\nranks = 0", "function = 'f'"}).size(), 0);
}

}  // namespace
}  // namespace memplace::config

#include "policy/config/sources.h"

#include <gmock/gmock.h>

#include "policy/base/error.h"
#include "policy/config/hidden_rules.h"
#include "policy/match/variable_name.h"

namespace memplace::config {
namespace {

using enum plan::Source;

plan::SourceSet taken_by(const std::string& keys) {
    return sources_taken(parse_policy("[[rule]]\n" + keys, "p").rules.at(0));
}

TEST(Sources, FollowFromTheKeys) {
    const std::vector<std::pair<std::string, plan::SourceSet>> cases{
        {"place = 'local'", {kHeap}},
        {"place = 'local'\nsource = 'Any'", plan::kAnySource},
        {"place = 'local'\nsource = ['mmap', 'heap']", {kHeap, kMmap}},
        {"place = 'local'\nvariable = '/grid/'", {kStatic}},
        {"place = 'local'\nvariable = 'a'\nsource = 'any'", {kStatic}},
        {"place = 'local'\nmapped_file = '*.gguf'", {kFile}},
        {"place = 'local'\nmapped_file = '*.gguf'\nvariable = 'a'", {kStatic, kFile}},
        {"place = 'local'\nsource = 'any'\nfunction = 'f'", {kHeap, kMmap, kShared, kFile}},
        {"place = 'replicate'\nsource = 'any'", {kHeap, kStatic, kMmap, kFile}},
    };
    for (const auto& [keys, sources] : cases) EXPECT_EQ(taken_by(keys), sources) << keys;
}

TEST(Sources, ARuleThatCouldDoNothingIsExplained) {
    const std::vector<std::pair<std::string, std::string>> cases{
        {"place = 'local'\nsource = 'stack'", R"(p:3: unknown source "stack")"},
        {"place = 'local'\nsource = 'mmap'\nvariable = 'a'", R"(p:3: variable is for source "static")"},
        {"place = 'local'\nvariable = 'a'\nfunction = 'f'", "p:4: static data has no call site"},
        {"place = 'local'\nsource = 'static'\nlifetime = 'short'", "p:4: static data is never short-lived"},
        {"place = 'replicate'\nsource = 'shared'", "p:2: shared memory cannot be replicated"},
        {"place = 'pool'\nsource = 'mmap'", R"(p:2: place "pool" recycles)"},
        {"huge_pages = '2 MiB'\nvariable = 'a'", "p:2: only the heap can come from reserved huge pages"},
    };
    for (const auto& one : cases) {
        EXPECT_THAT([&] { taken_by(one.first); }, testing::ThrowsMessage<InputError>(testing::StartsWith(one.second)));
    }
}

TEST(Sources, ARuleHidesOnlyWhatItsSourcesCover) {
    const auto is_hidden = [](const std::string& first, const std::string& second) {
        const std::string rule = "\n[[rule]]\nplace = 'local'\n";
        return !hidden_rules(parse_policy(rule + first + rule + second, "p")).empty();
    };
    EXPECT_FALSE(is_hidden("", "variable = 'a'"));
    EXPECT_FALSE(is_hidden("variable = 'a'", "source = 'static'"));
    EXPECT_FALSE(is_hidden("mapped_file = 'a*'", "mapped_file = 'a/b'"));
    EXPECT_TRUE(is_hidden("source = 'any'", "variable = 'a'"));
    EXPECT_TRUE(is_hidden("mapped_file = '*.gguf'", "mapped_file = 'a.gguf'"));
}

TEST(VariableNames, AreThoseOfTheSource) {
    const std::vector<std::array<std::string, 3>> symbol_name_and_other_spelling{
        {"table", "table", "t*"},
        {"buffer.3", "buffer", "buffer.3"},
        {"_ZN4mesh5cellsE", "mesh::cells", "_ZN4mesh5cellsE"},
        {"_ZZ5solveiE4work", "solve::work", "*::work"},
        {"__fields_MOD_rho", "fields::rho", "Fields::RHO"},
        {"fields_mp_rho_", "fields::rho", "rho"},
        {"_QMfieldsErho", "fields::rho", "FIELDS::*"},
        {"grid_", "/grid/", "/GRID/"},
        {"__BLNK__", "//", "/*/"},
    };
    for (const auto& [symbol, text, other] : symbol_name_and_other_spelling) {
        const match::VariableName name(symbol);
        EXPECT_EQ(name.text(), text);
        EXPECT_TRUE(name.matches(text) && name.matches(other)) << symbol;
        EXPECT_FALSE(name.matches("/other/") || name.matches("")) << symbol;
    }
}

}  // namespace
}  // namespace memplace::config

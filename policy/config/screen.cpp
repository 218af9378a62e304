#include "policy/config/screen.h"

#include <algorithm>

#include "policy/base/text.h"
#include "policy/config/limits.h"
#include "policy/config/value.h"
#include "policy/plan/plan.h"

namespace memplace::config {
namespace {

/// The length of the string that `text` starts with, with its quotes.
std::size_t quoted_length(std::string_view text) {
    const char mark = text[0];
    const std::string quotes(text.starts_with(std::string(3, mark)) ? 3 : 1, mark);
    for (std::size_t at = quotes.size(); at < text.size(); ++at) {
        if (text.substr(at).starts_with(quotes))  // a long string may end in quotes of its own
            return quotes.size() == 1 ? at + 1 : std::min(text.find_first_not_of(mark, at), text.size());
        if (text[at] == '\n' && quotes.size() == 1) return at;
        if (text[at] == '\\' && mark == '"') ++at;
    }
    return text.size();
}

}  // namespace

std::string screened(std::string_view toml) {
    std::string text(toml);
    std::size_t at = 0;
    const auto count = [&](std::size_t& counter, std::size_t most, const char* what) {
        if (++counter <= most) return;
        throw Fault{static_cast<unsigned>(std::ranges::count(toml.substr(0, at), '\n')) + 1,
                    "a policy may have at most " + std::to_string(most) + what};
    };
    const std::string containers_and_rules = " tables and lists, and " + std::to_string(plan::kMaxRules) + " rules";
    for (std::size_t values = 0, containers = 0, depth = 0, dots = 0; at < text.size(); ++at) {
        const char letter = text[at];
        if (letter == '"' || letter == '\'') at += quoted_length(toml.substr(at)) - 1;
        if (letter == '#') at = std::min(toml.find('\n', at), toml.size()) - 1;
        if (letter == '[' || letter == '{')
            count(depth, kDeepestNesting, " levels of nesting; is a bracket left open?");
        if (letter == '.') count(dots, kDeepestNesting, " levels of nesting");
        if (letter == '[' || letter == '{' || letter == '.')
            count(containers, kMostContainers, containers_and_rules.c_str());
        if (letter == ']' || letter == '}') depth -= depth > 0 ? 1 : 0;
        if (letter == '=' || letter == ',') count(values, kMostValues, " values");
        if (letter == '=' || letter == ',' || letter == '\n') dots = 0;
        if (letter != '=') continue;
        const std::size_t value = std::min(toml.find_first_not_of(" \t", at + 1), toml.size());
        for (const std::string_view word : {"true", "false"}) {
            if (lower_case(toml.substr(value, word.size())) == word) text.replace(value, word.size(), word);
        }
    }
    return text;
}

}  // namespace memplace::config

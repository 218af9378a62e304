// The input is a pattern, a line end and a name. Globs must agree with a plain model, and any symbol has a name.

#include <algorithm>
#include <string>
#include <vector>

#include "policy/base/fuzzing.h"
#include "policy/match/function_name.h"
#include "policy/match/glob.h"

namespace memplace::fuzzing {
namespace {

/// Keeps, for each length, whether the pattern so far covers that much of the text.
bool covers_by_table(std::string_view pattern, std::string_view text) {
    std::vector<char> covers(text.size() + 1);
    covers[0] = 1;
    for (std::size_t at = 0; at < pattern.size(); ++at) {
        if (pattern[at] == '*') {
            std::fill(std::ranges::find(covers, 1), covers.end(), 1);
            continue;
        }
        const bool is_any = pattern[at] == '?';
        if (pattern[at] == '\\' && at + 1 < pattern.size()) ++at;
        for (std::size_t length = text.size(); length > 0; --length)
            covers[length] = static_cast<char>(covers[length - 1] != 0 && (is_any || text[length - 1] == pattern[at]));
        covers[0] = 0;
    }
    return covers.back() != 0;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    const std::string_view input = text_of(data, size);
    const std::string_view pattern = input.substr(0, std::min<std::size_t>(input.find('\n'), 64));
    const std::string_view text = input.substr(input.find('\n') + 1);
    const bool covers = match::glob(pattern, text);
    expect(covers == covers_by_table(pattern, text), "a glob agrees with the model");
    expect(match::names_source(pattern, text) || !covers, "a whole path names its source");
    match::names_module(pattern, text);

    const match::FunctionName name(text);
    std::string literal;
    for (const char letter : name.plain()) literal += {'\\', letter};
    expect(name.matches(literal), "the name in a report matches its function");
    return 0;
}

}  // namespace memplace::fuzzing

#include "policy/match/glob.h"

namespace memplace::match {

constexpr std::size_t kNowhere = std::string_view::npos;

bool glob(std::string_view pattern, std::string_view text) {
    // Only the latest star ever needs to take more: whatever an earlier one could take, it can take too.
    std::size_t after_star = kNowhere;
    std::size_t star_end = 0;
    std::size_t in_pattern = 0;
    for (std::size_t in_text = 0; in_text < text.size();) {
        if (in_pattern < pattern.size()) {
            const char wanted = pattern[in_pattern++];
            if (wanted == '*') {
                after_star = in_pattern;
                star_end = in_text;
                continue;
            }
            const bool escaped = wanted == '\\' && in_pattern < pattern.size();
            if (escaped ? pattern[in_pattern++] == text[in_text] : wanted == '?' || wanted == text[in_text]) {
                ++in_text;
                continue;
            }
        }
        if (after_star == kNowhere) return false;
        in_pattern = after_star;
        in_text = ++star_end;
    }
    return pattern.find_first_not_of('*', in_pattern) == kNowhere;
}

bool names_module(std::string_view pattern, std::string_view path) {
    if (pattern.find('/') != kNowhere) return glob(pattern, path);
    std::string_view name = base_name(path);
    const std::size_t suffix = name.find(".so");
    while (!glob(pattern, name)) {
        const std::size_t dot = name.rfind('.');
        if (dot == kNowhere || dot < suffix) return false;
        name.remove_suffix(name.size() - dot);
    }
    return true;
}

bool names_source(std::string_view pattern, std::string_view path) {
    while (!glob(pattern, path)) {
        const std::size_t slash = path.find('/');
        if (slash == kNowhere) return false;
        path.remove_prefix(slash + 1);
    }
    return true;
}

}  // namespace memplace::match

#include "test-apps/workloads/common/options.h"

#include <algorithm>
#include <climits>
#include <cstdio>
#include <cstdlib>

namespace workload {

Options::Options(int argc, char** argv, const char* usage) : arguments_(argv + 1, argv + argc), usage_(usage) {
    if (std::find(arguments_.begin(), arguments_.end(), std::string_view("--help")) != arguments_.end()) {
        std::printf("usage: %s\n", usage_);
        std::exit(0);
    }
}

int Options::count(std::string_view name, int fallback) {
    const char* text = take(name);
    if (text == nullptr) return fallback;
    char* end = nullptr;
    const long value = std::strtol(text, &end, 10);
    if (*end != '\0' || value < 1 || value > INT_MAX) refuse("not a positive number", text);
    return static_cast<int>(value);
}

std::size_t Options::choice(std::string_view name, std::initializer_list<std::string_view> words,
                            std::size_t fallback) {
    const char* text = take(name);
    if (text == nullptr) return fallback;
    const auto* found = std::find(words.begin(), words.end(), text);
    if (found == words.end()) refuse("unknown value", text);
    return static_cast<std::size_t>(found - words.begin());
}

void Options::finish() const {
    if (!arguments_.empty()) refuse("unexpected argument", arguments_.front());
}

const char* Options::take(std::string_view name) {
    const auto found = std::find(arguments_.begin(), arguments_.end(), name);
    if (found == arguments_.end()) return nullptr;
    if (found + 1 == arguments_.end()) refuse("needs a value", *found);
    const char* value = found[1];
    arguments_.erase(found, found + 2);
    return value;
}

void Options::refuse(const char* cause, const char* word) const {
    std::fprintf(stderr, "%s: %s\nusage: %s\n", word, cause, usage_);
    std::exit(2);
}

}  // namespace workload

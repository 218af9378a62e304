// Where a module's separate debug file may lie on this machine. The preload and the reports look in the same places,
// and neither asks a server. It never allocates.
#pragma once

#include <array>
#include <cstdlib>
#include <initializer_list>
#include <string_view>

namespace memplace::match {

/// Calls `each` with the parts of each path: where GDB looks, and then in the cache that debuginfod's clients fill.
/// `build_id` is raw, `link` is the name in .gnu_debuglink, and either may be empty.
template <typename Each>
void for_each_debug_path(std::string_view module_folder, std::string_view build_id, std::string_view link,
                         const Each& each) {
    const auto visit = [&](std::initializer_list<std::string_view> parts) { each(parts); };
    constexpr std::string_view kDebugRoot = "/usr/lib/debug";
    if (!link.empty()) {
        visit({module_folder, "/", link});
        visit({module_folder, "/.debug/", link});
        visit({kDebugRoot, module_folder, "/", link});
    }

    std::array<char, 128> digits{};
    if (build_id.empty() || 2 * build_id.size() > digits.size()) return;
    for (std::size_t i = 0; i < 2 * build_id.size(); ++i)
        digits[i] = "0123456789abcdef"[static_cast<unsigned char>(build_id[i / 2]) >> (i % 2 == 0 ? 4 : 0) & 15];
    const std::string_view id(digits.data(), 2 * build_id.size());
    visit({kDebugRoot, "/.build-id/", {id.begin(), id.begin() + 2}, "/", {id.begin() + 2, id.end()}, ".debug"});

    const auto visit_cache = [&](const char* variable, std::string_view below) {
        if (const char* folder = std::getenv(variable)) visit({folder, below, "/", id, "/debuginfo"});
    };
    visit_cache("DEBUGINFOD_CACHE_PATH", "");
    visit_cache("XDG_CACHE_HOME", "/debuginfod_client");
    visit_cache("HOME", "/.cache/debuginfod_client");
    visit_cache("HOME", "/.debuginfod_client_cache");
}

}  // namespace memplace::match

#include "tools/plan/paths.h"

#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstring>

#include "policy/base/error.h"
#include "policy/base/text.h"

namespace memplace::tools {
namespace {

/// What has to go before the path: nothing, or the current directory and a slash.
std::string base_of(const std::string& path) {
    if (path.empty() || path.starts_with('/')) return "";
    std::array<char, PATH_MAX> directory{};
    if (getcwd(directory.data(), directory.size()) == nullptr) {
        throw InputError("cannot find " + path + " from the current directory: " + std::strerror(errno));
    }
    return std::string(directory.data()) + '/';
}

}  // namespace

std::string absolute_path(const std::string& path) {
    return base_of(path) + path;
}

std::string output_pattern(const std::string& pattern) {
    for (std::size_t at = pattern.find('%'); at != std::string::npos; at = pattern.find('%', at + 2)) {
        if (std::string_view("hjrp%").find(pattern[at + 1]) != std::string_view::npos) continue;
        throw InputError(in_quotes(pattern) + " has the unknown placeholder " + pattern.substr(at, 2) +
                         "; there are %h (host), %j (job), %r (rank), %p (pid), and %% for a percent sign");
    }
    return escaped(base_of(pattern), "%", '%') + pattern;
}

}  // namespace memplace::tools

// Resolves the symbolic links in an output path, and refuses any that another user may have planted. It never
// allocates.
#pragma once

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <string_view>
#include <utility>

namespace memplace {

/// `Calls` has lstat, readlink and geteuid, so that the preload can make them past other libraries' wrappers.
template <typename Calls>
class OutputTarget {
public:
    explicit OutputTarget(std::string_view path) {
        constexpr int kMostLinks = 40;  // as in the kernel
        if (!replace_from(0, path)) return;
        for (int links = 0; links < kMostLinks && !is_stream(); ++links) {
            if (!has_safe_folders() || !follow_last_link()) return;
        }
    }

    /// What the links lead to. Write a draft beside it and rename that, or open it with O_NOFOLLOW.
    const char* path() const { return path_.data(); }
    bool has_foreign_link() const { return has_foreign_link_; }
    /// Such as /dev/stdout. Its links are the kernel's, and lead to no name.
    bool is_stream() const {
        const std::string_view text(path());
        return text.starts_with("/dev/std") || text.starts_with("/dev/fd/") ||
               (text.starts_with("/proc/") && text.find("/fd/") != text.npos);
    }

private:
    static bool is_foreign(const struct stat& status) {
        return S_ISLNK(status.st_mode) && status.st_uid != 0 && status.st_uid != Calls::geteuid();
    }

    bool replace_from(std::size_t kept, std::string_view rest) {
        const bool fits = kept + rest.size() < path_.size();
        *(fits ? std::ranges::copy(rest, &path_[kept]).out : path_.data()) = '\0';
        return fits;
    }

    /// A project's folder is often reached by a colleague's link, so these count only where anyone could have made
    /// them.
    bool has_safe_folders() {
        struct stat status{};
        bool is_open_to_all =
            Calls::lstat(path_[0] == '/' ? "/" : ".", &status) == 0 && (status.st_mode & S_IWOTH) != 0;
        for (std::size_t at = 1; path_[at - 1] != '\0' && !has_foreign_link_; ++at) {
            if (path_[at] != '/') continue;
            path_[at] = '\0';
            has_foreign_link_ = is_open_to_all && Calls::lstat(path(), &status) == 0 && is_foreign(status);
            path_[at] = '/';
            const char next = std::exchange(path_[at + 1], '\0');  // with its slash, the path names the folder itself
            is_open_to_all = Calls::lstat(path(), &status) == 0 && (status.st_mode & S_IWOTH) != 0;
            path_[at + 1] = next;
        }
        return !has_foreign_link_;
    }

    bool follow_last_link() {
        struct stat status{};
        if (Calls::lstat(path(), &status) != 0 || !S_ISLNK(status.st_mode)) return false;
        has_foreign_link_ = is_foreign(status);
        std::array<char, PATH_MAX> target;
        const long size = has_foreign_link_ ? 0 : Calls::readlink(path(), target.data(), target.size());
        const std::size_t folder = std::string_view(path()).rfind('/') + 1;
        return size > 0 && replace_from(target[0] == '/' ? 0 : folder, {target.data(), static_cast<std::size_t>(size)});
    }

    std::array<char, PATH_MAX> path_;
    bool has_foreign_link_ = false;
};

inline constexpr const char* kForeignLink = "it leads through another user's symbolic link; name the real place";

}  // namespace memplace

#include "interposer/features/sources/files.h"

#include <algorithm>

#include "interposer/os/file.h"
#include "interposer/os/memory.h"
#include "policy/base/fields.h"
#include "policy/base/hash.h"
#include "policy/match/glob.h"

namespace memplace::sources {
namespace {

bool names_path(const plan::Rule& rule, std::string_view path) {
    return std::ranges::any_of(rule.mapped_files, [&](const plan::Text& text) {
        const std::string_view pattern = text.view();
        return pattern.find('/') == pattern.npos ? match::glob(pattern, match::base_name(path))
                                                 : match::names_source(pattern, path);
    });
}

}  // namespace

void Files::add_link(const char* path) {
    const os::FileStatus target = os::status_of(path);
    if (target.kind != os::FileStatus::Kind::kRegular) return;
    if (auto* link = metadata::create<Link>(target, metadata::keep(path))) links_.add(*link);
}

void Files::find_links(const Selector& selector) {
    if (!selector.any_rule([](const plan::Rule& rule) { return !rule.mapped_files.empty(); })) return;
    selector.any_rule([&](const plan::Rule& rule) {
        for (const plan::Text& pattern : rule.mapped_files) add_link(pattern.c_str());
        return false;
    });
    const Range buffer = os::map(256 * kKiB);
    if (buffer.empty()) return;
    const os::File file("/proc/self/cmdline", os::File::Mode::kRead);
    std::string_view words(static_cast<const char*>(buffer.data()), file.read_at(0, buffer.data(), buffer.size() - 1));
    while (!words.empty()) {
        std::string_view word = next_field(words, '\0');
        if (word.starts_with('-')) next_field(word, '=');
        if (!word.empty() && selector.any_rule([&](const plan::Rule& rule) { return names_path(rule, word); }))
            add_link(word.data());  // NOLINT(bugprone-suspicious-stringview-data-usage): each word ends in a NUL
    }
    os::unmap(buffer);
}

bool Files::is_named_by(const plan::Rule& rule, const os::FileStatus& status, std::string_view path) const {
    for (const Link& link : links_) {
        if (link.target.device == status.device && link.target.inode == status.inode && names_path(rule, link.path))
            return true;
    }
    return names_path(rule, path);
}

std::uint64_t Files::key_of(const os::FileStatus& status) {
    return Hash().add(status.device).add(status.inode).add(status.changed).value();  // a new name changes the time
}

bool is_in_memory(std::string_view path) {
    return path.starts_with("/dev/shm/") || path.starts_with("/run/shm/") || path.starts_with("/memfd:");
}

bool is_of_kernel(std::string_view path) {
    const auto prefixes = {"/sys/", "/proc/", "/dmabuf", "/secretmem", "/anon_hugepage", "/dev/hugepages"};
    return !path.starts_with('/') ||
           std::ranges::any_of(prefixes, [&](const char* one) { return path.starts_with(one); });
}

}  // namespace memplace::sources

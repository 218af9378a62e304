// Tells what a descriptor that the program has mapped refers to, and whether a rule's `mapped_file` names it.
// Any thread may call it.
#pragma once

#include <array>
#include <atomic>

#include "interposer/base/chain.h"
#include "interposer/features/sources/selector.h"
#include "interposer/os/mappings.h"

namespace memplace::sources {

class Files {
public:
    /// A model or a table is often reached through a link, and known by the link's name. The kernel tells only the
    /// target's, so this looks up the paths that the policy or the command line spell out. Only for our start.
    void find_links(const Selector& selector);

    bool is_named_by(const plan::Rule& rule, const os::FileStatus& status, std::string_view path) const;

    /// Remembers a few ordinary files that no rule names, which spares reading their paths again.
    void note_unnamed(const os::FileStatus& status) { slot_for(status) = key_of(status); }
    bool is_known_unnamed(const os::FileStatus& status) { return slot_for(status) == key_of(status); }

private:
    struct Link {
        os::FileStatus target;
        std::string_view path;
        Link* next = nullptr;
    };

    void add_link(const char* path);
    static std::uint64_t key_of(const os::FileStatus& status);
    std::atomic<std::uint64_t>& slot_for(const os::FileStatus& status) {
        return unnamed_[status.inode % unnamed_.size()];
    }

    Chain<Link> links_;
    std::array<std::atomic<std::uint64_t>, 128> unnamed_{};
};

/// Whether the path is that of POSIX shared memory or of a memfd.
bool is_in_memory(std::string_view path);
/// Whether it is that of a file whose pages are a device's or the kernel's own.
bool is_of_kernel(std::string_view path);

}  // namespace memplace::sources

// The files that the program has mapped read-only, and whether copies may stand in for them. A mapping shows every
// later write to its file and a copy does not. So a file is copied only while a lease keeps all writers waiting, or if
// its permissions keep this user from being one.
#pragma once

#include <atomic>
#include <span>

#include "interposer/base/callback.h"
#include "interposer/base/text.h"
#include "interposer/os/watched_file.h"
#include "interposer/support/metadata.h"

namespace memplace::replica {

/// One mapping of a file.
struct MappedFile {
    /// For the sealing thread. The first call opens the file.
    bool may_be_copied();
    /// For the same. Maps those pages of the program's a second time, and returns where, or 0.
    Address map_spare(Range pages) const;

    enum class State : std::uint8_t { kFree, kBeingEntered, kUnopened, kLeased, kUnwritable, kRefused };

    std::atomic<State> state;
    std::atomic<std::size_t> users;  ///< the chunks that have it, and whoever enters it
    Text<1024> path;
    os::FileVersion version;
    Address origin;  ///< where the file's first byte would lie
    bool is_private;
    std::size_t rule;
    Range spare_addresses;  ///< for the second mapping, from the same byte on

    // For the sealing thread alone. A mapping would keep the lease alive, in a forked child too, so the file is opened
    // twice.
    const char* why_refused;  ///< until that has been told
    os::WatchedFile leased;
    os::WatchedFile mapped;
};

class MappedFiles {
public:
    /// For any thread. The record has one user. Null if there are too many.
    MappedFile* enter(std::string_view path, int descriptor, Address origin, bool is_private, std::size_t rule);

    /// For the sealing thread. `on_refusal` hears of each file that may not be copied, or no longer, and must withdraw
    /// its copies. Only then does a waiting writer go on.
    void tend(Callback<const MappedFile&, const char*> on_refusal);

    /// A child has neither the leases nor the descriptors.
    void after_fork_in_child();

private:
    std::span<MappedFile> known() const { return files_.first(end_); }

    std::span<MappedFile> files_ = metadata::create_array<MappedFile>(256);
    std::atomic<std::size_t> end_{0};
};

/// Waits until memplace has given up, in any process, the leases that writers have asked for. For any thread.
void await_broken_leases();

}  // namespace memplace::replica

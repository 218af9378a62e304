// A file of the program's that is opened again, to learn whether anything writes to it. Only a thread with descriptors
// of its own may keep one: closing it would otherwise end the program's POSIX locks. None allocates or changes errno.
#pragma once

#include <cstdint>

#include "interposer/os/descriptors.h"

namespace memplace::os {

struct FileVersion {
    bool is_same_file(const FileVersion& other) const { return device == other.device && inode == other.inode; }
    bool operator==(const FileVersion&) const = default;

    std::uint64_t device = 0;
    std::uint64_t inode = 0;
    Bytes size = 0;
    Nanoseconds modified = 0;
};
FileVersion version_of(long descriptor);

class WatchedFile : public Descriptor {
public:
    WatchedFile() = default;
    explicit WatchedFile(const char* path);

    enum class Lease : std::uint8_t {
        kTaken,       ///< whoever opens the file for writing now waits until this is closed
        kHasWriter,   ///< it is open for writing somewhere on this host
        kNotOffered,  ///< for another user's file, or by its file system
    };
    /// The calling thread must have SIGIO blocked.
    Lease take_lease() const;
    /// False once a writer waits.
    bool has_lease() const;
    /// By its permissions, for this user.
    bool may_be_written() const;

    /// Read-only, at `hint` if that is free. Empty on failure.
    Range map(Address hint, Bytes size, Bytes offset, bool is_private) const;
};

/// Calls `each` with the process that holds each lease for which a writer has asked, on any file of the host.
void for_each_breaking_lease(Callback<pid_t> each);

}  // namespace memplace::os

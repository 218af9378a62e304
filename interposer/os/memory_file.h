// Files in memory that the processes of one user open through each other's /proc, and names by which they find each
// other. Neither outlives its last user, even on SIGKILL, and reaching them needs no help from their owner.
//
// These keep descriptors, so only a thread with a table of its own may use them. None allocates or changes errno.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string_view>
#include <utility>

#include "interposer/os/callback.h"
#include "interposer/os/error.h"
#include "interposer/os/remapping.h"

namespace memplace::os {

/// Gives the calling thread an empty descriptor table of its own. It must then not be the process's last thread, which
/// runs the exit handlers.
Error take_own_descriptors();
/// RLIMIT_NOFILE.
std::uint64_t most_descriptors();
uid_t user_id();

/// A thread with descriptors of its own, as /proc names it.
struct Holder {
    pid_t process = 0;
    pid_t thread = 0;
};

class Descriptor {
public:
    Descriptor() = default;
    Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -EBADF)) {}
    Descriptor& operator=(Descriptor&& other) noexcept {
        std::swap(number_, other.number_);
        return *this;
    }
    ~Descriptor();

    explicit operator bool() const { return number_ >= 0; }
    Error error() const { return number_ < 0 ? static_cast<Error>(-number_) : 0; }
    long number() const { return number_; }

protected:
    explicit Descriptor(long number) : number_(number) {}

private:
    long number_ = -EBADF;
};

class MemoryFile : public Descriptor {
public:
    MemoryFile() = default;
    /// Zeroed and sparse. Only this user can open it.
    static MemoryFile create(const char* name, Bytes size);
    /// For reading. It fails for all but a memory file of that name that belongs to this user, and opens nothing else.
    static MemoryFile open(Holder holder, long number, const char* name);

    Bytes size() const;
    std::uint64_t inode() const;
    Bytes read_at(Bytes offset, void* into, Bytes size) const;
    Error write_at(Bytes offset, const void* from, Bytes size) const;

    /// Nobody can change its contents or its size afterwards.
    Error seal() const;
    bool is_sealed() const;

    /// All of it, read-only, at a multiple of `alignment`. A forked child does not inherit it. Empty on failure.
    Range view(Bytes alignment) const;
    /// Writable: a page that is written becomes the caller's own. Empty on failure.
    Range map_privately(Bytes offset, Bytes size) const;
    /// Replaces the range with a read-only private mapping.
    Error map_over(Range range, Bytes offset) const;

private:
    using Descriptor::Descriptor;
};

/// A name in the abstract socket namespace, which one holder on the host can have at a time. Any user may take any
/// name, so it is a hint and never a proof.
class Name : public Descriptor {
public:
    Name() = default;
    static Name take(std::string_view name);
    /// Calls `each` with the rest of each name that starts with `prefix`.
    static void for_each(std::string_view prefix, Callback<std::string_view> each);

private:
    using Descriptor::Descriptor;
};

}  // namespace memplace::os

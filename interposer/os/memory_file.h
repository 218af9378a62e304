// Files in memory that the processes of one user open through each other's /proc. None outlives its last user, even on
// SIGKILL, and reaching one needs no help from its owner.
//
// The program may close any descriptor, so only a thread with a table of its own may keep one beyond the program's
// call. None of these allocates or changes errno.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <utility>

#include "interposer/os/error.h"
#include "interposer/os/remapping.h"

namespace memplace::os {

uid_t user_id();

/// The thread that has a descriptor, as /proc names it.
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
    /// Zeroed and sparse. Only this user can open it, and only for that access.
    static MemoryFile create(const char* name, Bytes size, Access access = Access::kRead);
    /// It fails for all but a memory file of that name that belongs to this user, and opens nothing else.
    static MemoryFile open(Holder holder, long number, const char* name, Access access = Access::kRead);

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

}  // namespace memplace::os

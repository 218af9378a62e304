// An open descriptor, a table of them for one thread, and names that last as long as one. None allocates or changes
// errno.
#pragma once

#include <sys/stat.h>

#include <algorithm>
#include <string_view>
#include <utility>

#include "interposer/base/callback.h"
#include "interposer/os/syscall.h"

namespace memplace::os {

/// Gives the calling thread an empty descriptor table of its own. It must then not be the process's last thread, which
/// runs the exit handlers.
Error take_own_descriptors();
/// RLIMIT_NOFILE.
std::uint64_t most_descriptors();

class Descriptor {
public:
    Descriptor() = default;
    Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -EBADF)) {}
    Descriptor& operator=(Descriptor&& other) noexcept {
        std::swap(number_, other.number_);
        return *this;
    }
    ~Descriptor() {
        if (number_ >= 0) memplace_system_call(SYS_close, number_);  // not again after EINTR, which frees it too
    }

    explicit operator bool() const { return number_ >= 0; }
    /// Why it did not open. The other calls then fail too.
    Error error() const { return error_of(number_); }
    long number() const { return number_; }
    Bytes size() const { return static_cast<Bytes>(status().st_size); }
    /// Returns how much was read.
    Bytes read_at(Bytes offset, void* into, Bytes size) const {
        return static_cast<Bytes>(std::max(call(SYS_pread64, number_, into, size, offset), 0L));
    }

protected:
    explicit Descriptor(long number) : number_(number) {}
    struct stat status() const {
        struct stat found{};
        call(SYS_fstat, number_, &found);
        return found;
    }

private:
    long number_ = -EBADF;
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

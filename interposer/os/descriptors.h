// A descriptor table for one thread, and names that last as long as a descriptor in it. None allocates or changes errno.
#pragma once

#include <string_view>

#include "interposer/os/callback.h"
#include "interposer/os/memory_file.h"

namespace memplace::os {

/// Gives the calling thread an empty descriptor table of its own. It must then not be the process's last thread, which
/// runs the exit handlers.
Error take_own_descriptors();
/// RLIMIT_NOFILE.
std::uint64_t most_descriptors();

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

// The kernel's account of this process, from /proc. Any thread may call these; none allocates or changes errno.
#pragma once

#include <span>

#include "interposer/base/callback.h"
#include "interposer/base/text.h"
#include "policy/base/node_set.h"
#include "policy/base/page_sample.h"
#include "policy/base/units.h"

namespace memplace::os {

/// 0 without /proc.
Bytes resident_bytes();

/// Calls `each` with the start of a mapping, a node, and how many of its bytes lie there. In a large process that is
/// estimated from a sample, and only for the mappings whose start `choose` sets its flag for.
PageCount for_each_resident(Callback<Address, bool&> choose, Callback<Address, Node, Bytes> each);

struct Mapping {
    Range range;
    std::string_view rights;  ///< such as "rw-p"
    std::string_view file;    ///< or empty
    std::string_view label;   ///< such as "[stack]", or empty
};
void for_each_mapping(Callback<const Mapping&> each);

/// The file that is mapped at `address`, if any.
void mapped_file(Address address, Path& path);

/// Calls `each` with the key of each line of the thread's status, colon and all, and the number that its value starts
/// with.
void for_each_status(Callback<std::string_view, std::uint64_t> each);

/// Fills `into` with the program's arguments, with spaces between them and a NUL at the end.
void command_line(std::span<char> into);

}  // namespace memplace::os

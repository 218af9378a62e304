// Asks where pages are, and moves them. Safe in a signal handler; none allocates or changes errno.
#pragma once

#include <optional>
#include <span>

#include "interposer/os/error.h"
#include "policy/base/node_set.h"
#include "policy/base/units.h"

namespace memplace::os {

/// Gives each page's node, or a negative number if it is not there.
Error locate_pages(std::span<const Address> pages, std::span<int> nodes);
/// Nothing if the page is absent, or the kernel will not say.
std::optional<Node> node_of_page(Address address);

/// Moves each page to its node. Pages that are pinned, shared with another process or gone are no error: only
/// locate_pages tells which have moved. The kernel may overwrite `scratch`. All three have the same length.
Error send_pages(std::span<const Address> pages, std::span<const int> nodes, std::span<int> scratch);

}  // namespace memplace::os

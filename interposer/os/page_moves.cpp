#include "interposer/os/page_moves.h"

#include <numaif.h>

#include "interposer/os/syscall.h"

namespace memplace::os {

Error locate_pages(std::span<const Address> pages, std::span<int> nodes) {
    return error_of(call(SYS_move_pages, 0, pages.size(), pages.data(), nullptr, nodes.data(), 0));
}

std::optional<Node> node_of_page(Address address) {
    int node = -1;
    if (locate_pages({&address, 1}, {&node, 1}) != 0 || node < 0) return std::nullopt;
    return static_cast<Node>(node);
}

Error send_pages(std::span<const Address> pages, std::span<const int> nodes, std::span<int> scratch) {
    const Error error =
        error_of(call(SYS_move_pages, 0, pages.size(), pages.data(), nodes.data(), scratch.data(), MPOL_MF_MOVE));
    // A full node, and before Linux 5.6 a call that had nothing to do.
    return error == ENOMEM || error == ENOENT ? 0 : error;
}

}  // namespace memplace::os

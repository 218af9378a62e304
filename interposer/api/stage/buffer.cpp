#include "interposer/api/stage/buffer.h"

#include <algorithm>
#include <cerrno>
#include <string>
#include <system_error>

#include "interposer/os/memory.h"

namespace memplace::stage {
namespace {

/// A huge page of 512 MiB is too much for a small buffer.
Bytes page_for(Bytes size) {
    constexpr Bytes kNegligible = 2 * kMiB;
    return os::huge_page_size() <= std::max(size, kNegligible) ? os::huge_page_size() : os::page_size();
}

Range map_in_pages(Bytes size, Bytes page) {
    return os::trim_to_alignment(os::map(round_up(std::max<Bytes>(size, 1), page) + page), page);
}

}  // namespace

Buffer::Buffer(Bytes size, std::optional<Node> node) : mapping_(map_in_pages(size, page_for(size))) {
    if (mapping_.empty())
        throw std::system_error(ENOMEM, std::generic_category(), "cannot map " + std::to_string(size) + " bytes");
    if (!node) {
        os::bind(mapping_, plan::Binding::kLocal, {});
    } else if (const os::Error error = os::bind(mapping_, plan::Binding::kPrefer, {*node})) {
        os::unmap(mapping_);
        throw std::system_error(error, std::generic_category(), "cannot take memory of node " + std::to_string(*node));
    }
    os::advise_huge_pages(mapping_, true);
    for (Bytes offset = 0; offset < size; offset += 4 * kKiB) data()[offset] = std::byte{1};
}

Buffer::~Buffer() {
    os::unmap_used(mapping_);
}

std::byte* Buffer::data() const {
    return static_cast<std::byte*>(mapping_.data());
}

}  // namespace memplace::stage

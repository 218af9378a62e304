#include "interposer/stage/buffer.h"

#include <numaif.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <string>
#include <system_error>

namespace memplace::stage {
namespace {

constexpr Bytes kHugePage = 2 * kMiB;

}  // namespace

Buffer::Buffer(Bytes size, std::optional<Node> node) {
    const Bytes mapped = round_up(size, kHugePage) + kHugePage;
    void* memory = mmap(nullptr, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        throw std::system_error(errno, std::generic_category(), "cannot map " + std::to_string(size) + " bytes");
    mapping_ = {address_of(memory), address_of(memory) + mapped};

    const NodeSet nodes = node ? NodeSet{*node} : NodeSet{};  // an empty preference means the local node
    if (syscall(SYS_mbind, memory, mapped, MPOL_PREFERRED, nodes.mask(), NodeSet::kMaxNodeArgument, 0) != 0 && node) {
        const int error = errno;
        munmap(memory, mapped);
        throw std::system_error(error, std::generic_category(), "cannot take memory of node " + std::to_string(*node));
    }
    madvise(memory, mapped, MADV_HUGEPAGE);
    for (Bytes offset = 0; offset < size; offset += 4 * kKiB) data()[offset] = std::byte{1};
}

Buffer::~Buffer() {
    munmap(mapping_.data(), mapping_.size());
}

std::byte* Buffer::data() const {
    return reinterpret_cast<std::byte*>(round_up(mapping_.begin, kHugePage));
}

}  // namespace memplace::stage

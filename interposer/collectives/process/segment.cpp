#include "interposer/collectives/process/segment.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cinttypes>
#include <cstdio>
#include <memory>
#include <string_view>

#include "interposer/os/memory.h"
#include "interposer/os/process.h"

namespace memplace::collectives {
namespace {

using Text = std::array<char, 96>;

Text segment_name(std::uint64_t nonce) {
    Text name{};
    std::snprintf(name.data(), name.size(), "memplace-collectives-%016" PRIx64, nonce);
    return name;
}

// Growing a file past `ulimit -f` would kill the process with SIGXFSZ.
bool may_grow_a_file_to(std::size_t bytes) {
    rlimit limit{};
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 && bytes <= limit.rlim_cur;
}

}  // namespace

Segment::~Segment() {
    close_door();
    if (reservation_ != nullptr) munmap(reservation_, reserved_bytes_);
}

Segment::Ticket Segment::create(std::size_t bytes, std::size_t alignment, std::uint64_t nonce) {
    descriptor_ = memfd_create(segment_name(nonce).data(), MFD_CLOEXEC);
    if (descriptor_ < 0 || fchmod(descriptor_, S_IRUSR | S_IWUSR) != 0 || !may_grow_a_file_to(bytes) ||
        ftruncate(descriptor_, static_cast<off_t>(bytes)) != 0) {
        return {};
    }
    map(bytes, alignment);
    return {getpid(), descriptor_, nonce};
}

void Segment::join(const Ticket& ticket, std::size_t bytes, std::size_t alignment) {
    Text path{};
    Text target{};
    std::snprintf(path.data(), path.size(), "/proc/%d/fd/%d", ticket.pid, ticket.descriptor);
    if (readlink(path.data(), target.data(), target.size() - 1) < 0) return;
    if (std::string_view(target.data()).find(segment_name(ticket.nonce).data()) == std::string_view::npos) return;
    descriptor_ = open(path.data(), O_RDWR | O_CLOEXEC);
    if (descriptor_ >= 0) map(bytes, alignment);
    close_door();
}

void Segment::close_door() {
    if (descriptor_ >= 0) close(descriptor_);
    descriptor_ = -1;
}

void Segment::map(std::size_t bytes, std::size_t alignment) {
    void* start = mmap(nullptr, bytes + alignment, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) return;
    reservation_ = start;
    reserved_bytes_ = bytes + alignment;
    std::size_t room = reserved_bytes_;
    std::align(alignment, bytes, start, room);
    if (mmap(start, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, descriptor_, 0) == MAP_FAILED) return;
    madvise(start, bytes, MADV_DONTFORK);
    madvise(start, bytes, MADV_NOHUGEPAGE);  // A huge page would hold several ranks' regions, on one node.
    data_ = static_cast<std::byte*>(start);
}

void Segment::keep_local(std::size_t offset, std::size_t bytes) const {
    // The policy belongs to the memfd, so it holds for every process that maps it.
    const Address begin = address_of(data_) + offset;
    os::bind({begin, begin + bytes}, plan::Binding::kPrefer, {os::current_node()});
}

}  // namespace memplace::collectives

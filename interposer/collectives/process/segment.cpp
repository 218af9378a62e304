#include "interposer/collectives/process/segment.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <memory>

#include "interposer/os/memory.h"
#include "interposer/os/process.h"

namespace memplace::collectives {
namespace {

os::Text<63> segment_name(std::uint64_t nonce) {
    return os::Text<63>() << "memplace-collectives-" << nonce;
}

// Growing a file past `ulimit -f` would kill the process with SIGXFSZ.
bool may_grow_a_file_to(std::size_t bytes) {
    rlimit limit{};
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 && bytes <= limit.rlim_cur;
}

}  // namespace

Segment::~Segment() {
    if (reservation_ != nullptr) munmap(reservation_, reserved_bytes_);
}

Segment::Ticket Segment::create(std::size_t bytes, std::size_t alignment, std::uint64_t nonce) {
    if (!may_grow_a_file_to(bytes)) return {};
    file_ = os::MemoryFile::create(segment_name(nonce).c_str(), bytes, os::Access::kReadWrite);
    map(bytes, alignment);
    return {{getpid(), static_cast<pid_t>(os::call(SYS_gettid))}, file_.number(), nonce};
}

void Segment::join(const Ticket& ticket, std::size_t bytes, std::size_t alignment) {
    file_ = os::MemoryFile::open(ticket.holder, ticket.descriptor, segment_name(ticket.nonce).c_str(),
                                 os::Access::kReadWrite);
    map(bytes, alignment);
    close_door();
}

void Segment::map(std::size_t bytes, std::size_t alignment) {
    if (!file_) return;
    void* start = mmap(nullptr, bytes + alignment, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) return;
    reservation_ = start;
    reserved_bytes_ = bytes + alignment;
    std::size_t room = reserved_bytes_;
    std::align(alignment, bytes, start, room);
    const auto descriptor = static_cast<int>(file_.number());
    if (mmap(start, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, descriptor, 0) == MAP_FAILED) return;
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

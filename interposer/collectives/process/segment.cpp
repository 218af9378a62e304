#include "interposer/collectives/process/segment.h"

#include <sys/resource.h>
#include <unistd.h>

#include "interposer/os/memory.h"
#include "interposer/os/process.h"

namespace memplace::collectives {
namespace {

Text<63> segment_name(std::uint64_t nonce) {
    return Text<63>() << "memplace-collectives-" << nonce;
}

// Growing a file past `ulimit -f` would kill the process with SIGXFSZ.
bool may_grow_a_file_to(std::size_t bytes) {
    rlimit limit{};
    return getrlimit(RLIMIT_FSIZE, &limit) == 0 && bytes <= limit.rlim_cur;
}

}  // namespace

Segment::~Segment() {
    if (!range_.empty()) os::unmap_used(range_);
}

Segment::Ticket Segment::create(std::size_t bytes, std::size_t alignment, std::uint64_t nonce) {
    if (!may_grow_a_file_to(bytes)) return {};
    file_ = os::MemoryFile::create(segment_name(nonce).c_str(), bytes, os::Access::kReadWrite);
    map(alignment);
    return {{getpid(), static_cast<pid_t>(os::call(SYS_gettid))}, file_.number(), nonce};
}

void Segment::join(const Ticket& ticket, std::size_t bytes, std::size_t alignment) {
    file_ = os::MemoryFile::open(ticket.holder, ticket.descriptor, segment_name(ticket.nonce).c_str(),
                                 os::Access::kReadWrite);
    if (file_.size() == bytes) map(alignment);
    close_door();
}

void Segment::map(std::size_t alignment) {
    if (file_) range_ = file_.view(alignment, os::Access::kReadWrite);
    os::advise_huge_pages(range_, false);  // a huge page would hold several ranks' regions, on one node
}

void Segment::keep_local(std::size_t offset, std::size_t bytes) const {
    // The policy belongs to the memfd, so it holds for every process that maps it.
    const Address begin = range_.begin + offset;
    os::bind({begin, begin + bytes}, plan::Binding::kPrefer, {os::current_node()});
}

}  // namespace memplace::collectives

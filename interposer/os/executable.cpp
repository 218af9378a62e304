#include "interposer/os/executable.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <linux/membarrier.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <atomic>

#include "interposer/os/memory.h"
#include "interposer/os/process.h"
#include "interposer/os/syscall.h"

namespace memplace::os {
namespace {

constexpr int kCode = PROT_READ | PROT_EXEC;

/// The process whose thread is writing code. A forked child so sees that a turn it has inherited is nobody's.
constinit std::atomic<pid_t> code_writer{0};

bool protect(Range pages, int access) {
    return call(SYS_mprotect, pages.begin, pages.size(), access) == 0;
}

}  // namespace

bool may_write_code() {
    const Range page = map(page_size());
    const bool may = !page.empty() && protect(page, kCode | PROT_WRITE);
    unmap(page);
    return may;
}

bool map_code(Range pages) {
    constexpr int kFlags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE;
    const Range got = range_of(call(SYS_mmap, pages.begin, pages.size(), kCode, kFlags, -1, 0), pages.size());
    if (got != pages) unmap(got);  // before Linux 4.17 the address is only a hint
    return got == pages;
}

WritableCode::WritableCode(Range range, Wait wait)
    : pages_{round_down(range.begin, page_size()), round_up(range.end, page_size())} {
    const pid_t self = process_id();
    while (code_writer.exchange(self, std::memory_order_acquire) == self) {
        if (wait == Wait::kNo) return;
        sleep(20'000);
    }
    has_turn_ = true;
    is_writable_ = protect(pages_, kCode | PROT_WRITE);
}

WritableCode::~WritableCode() {
    if (is_writable_) protect(pages_, kCode);
    if (has_turn_) code_writer.store(0, std::memory_order_release);
}

void WritableCode::publish() const {
    if (call(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE, 0, 0) == 0 &&
        call(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED_SYNC_CORE, 0, 0) == 0) {
        return;
    }
    // Taking a right away interrupts every CPU that runs one of our threads, which serialises it as well.
    protect(pages_, kCode);
    protect(pages_, kCode | PROT_WRITE);
}

bool is_writable(Address address) {
    int nobody = 0;  // the kernel adds 0 to the word, atomically
    return call(SYS_futex, &nobody, FUTEX_WAKE_OP_PRIVATE, 0, 0, round_down(address, sizeof(int)),
                FUTEX_OP(FUTEX_OP_ADD, 0, FUTEX_OP_CMP_EQ, 0)) >= 0;
}

Range room_of_main_stack() {
    const KeepErrno keep;
    rlimit limit{};
    call(SYS_prlimit64, 0, RLIMIT_STACK, 0, &limit);
    const Address top = getauxval(AT_EXECFN);
    return {top - std::clamp<Bytes>(limit.rlim_cur, 4 * kGiB, 16 * kTiB), top};  // the program may raise its limit
}

}  // namespace memplace::os

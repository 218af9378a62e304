#include "interposer/os/affinity.h"

#include <array>
#include <bit>
#include <cstdint>

#include "interposer/os/syscall.h"

// Where glibc keeps the record of restartable sequences that it has registered for each thread.
// NOLINTBEGIN(*-reserved-identifier,*-naming)
extern "C" [[gnu::weak, gnu::visibility("default")]] const std::ptrdiff_t __rseq_offset;
// NOLINTEND(*-reserved-identifier,*-naming)

namespace memplace::os {

void for_each_allowed_cpu(pid_t thread, Callback<unsigned> each) {
    constexpr unsigned kMostCpus = 8192;  // that a kernel can be configured for
    std::array<std::uint64_t, kMostCpus / 64> words{};
    call(SYS_sched_getaffinity, thread, sizeof words, words.data());
    for (unsigned index = 0; index < words.size(); ++index) {
        for (std::uint64_t rest = words[index]; rest != 0; rest &= rest - 1)
            each(index * 64 + static_cast<unsigned>(std::countr_zero(rest)));
    }
}

bool add_cpus_of(pid_t thread, cpu_set_t& cpus) {
    cpu_set_t own{};
    if (call(SYS_sched_getaffinity, thread, sizeof own, &own) <= 0) return false;
    CPU_OR(&cpus, &cpus, &own);
    return true;
}

const volatile int* live_cpu_number() {
    static constexpr int kUnknown = -1;
    if (&__rseq_offset == nullptr) return &kUnknown;
    // It is the record's second word, which glibc makes negative if it has not registered the record.
    return reinterpret_cast<const int*>(static_cast<const char*>(__builtin_thread_pointer()) + __rseq_offset) + 1;
}

void run_on(const cpu_set_t& cpus) {
    call(SYS_sched_setaffinity, 0, sizeof cpus, &cpus);
}

}  // namespace memplace::os

#include "interposer/os/affinity.h"

#include <array>
#include <bit>
#include <cstdint>

#include "interposer/os/syscall.h"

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

void run_on(const cpu_set_t& cpus) {
    call(SYS_sched_setaffinity, 0, sizeof cpus, &cpus);
}

}  // namespace memplace::os

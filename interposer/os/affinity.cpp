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

}  // namespace memplace::os

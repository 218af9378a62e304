#include "interposer/observe/code/copyable.h"

#include <algorithm>
#include <array>
#include <atomic>

#include "interposer/loader/objects.h"
#include "interposer/observe/code/original.h"
#include "policy/match/glob.h"

namespace memplace::code {

bool must_not_fault(std::string_view module_path) {
    constexpr std::array<std::string_view, 8> kStems{"libc.so",  "libc-2",   "libpthread", "ld-",
                                                     "libgcc_s", "libZydis", "linux-vdso", "memplace-"};
    const std::string_view name = match::base_name(module_path);
    return std::ranges::any_of(kStems, [&](std::string_view stem) { return name.starts_with(stem); });
}

bool is_in_copyable_module(Address instruction) {
    // Each entry is a page's address, with the answer in its lowest bit.
    static constinit std::array<std::atomic<Address>, 256> answers{};
    constexpr Bytes kPage = 4 * kKiB;
    const Address page = round_down(instruction, kPage);
    std::atomic<Address>& entry = answers[page / kPage % answers.size()];
    if (const Address known = entry.load(std::memory_order_relaxed); round_down(known, kPage) == page)
        return known != page;
    const std::optional<std::string_view> module = loader::name_of_object_at(original_of(instruction));
    const bool is_copyable = module && !must_not_fault(*module);
    entry.store(page + (is_copyable ? 1 : 0), std::memory_order_relaxed);
    return is_copyable;
}

}  // namespace memplace::code

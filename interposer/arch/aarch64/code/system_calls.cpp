#include "interposer/observe/code/system_calls.h"

#include <cstdint>
#include <cstring>

namespace memplace::code {

void prepare_to_find_system_calls() {}

bool sets_gs_base(std::span<const unsigned char> /*text*/) {
    return false;
}

void for_each_system_call(std::span<const unsigned char> text, Bytes from, Callback<std::optional<long>> each) {
    constexpr std::uint32_t kSupervisorCall = 0xd4000001;
    // MOVZ of any 16 bits to w8 or x8, which holds the number.
    constexpr std::uint32_t kSetsNumber = 0x52800008;
    constexpr std::uint32_t kSetsNumberMask = 0x7fe0001f;
    const auto instruction_at = [&](Bytes offset) {
        std::uint32_t word = 0;
        std::memcpy(&word, &text[offset], sizeof word);
        return word;
    };
    for (Bytes offset = round_up(from, 4); offset + 4 <= text.size(); offset += 4) {
        if (instruction_at(offset) != kSupervisorCall) continue;
        std::optional<long> number;
        for (Bytes back = 4; !number && back <= std::min(offset, kSystemCallContext); back += 4) {
            const std::uint32_t word = instruction_at(offset - back);
            if ((word & kSetsNumberMask) == kSetsNumber) number = word >> 5 & 0xffff;
        }
        each(number);
    }
}

}  // namespace memplace::code

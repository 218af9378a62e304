// Encodes a plan as text for an environment variable. A child process gets it that way even where a launcher closes
// file descriptors. Safe anywhere, inside malloc too.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "policy/plan/plan.h"

namespace memplace::plan {

/// Linux allows 128 KiB for one variable. Of a longer plan only the origin is handed down, and each process compiles it
/// again.
inline constexpr std::size_t kMaxInheritedText = 96 * kKiB;

constexpr std::size_t encoded_size(Bytes plan_size) {
    return (plan_size * 8 + 5) / 6;
}
constexpr Bytes decoded_size(std::size_t text_size) {
    return text_size * 6 / 8;
}

std::uint64_t checksum_of(const Plan& plan);

/// Writes encoded_size(plan.size) characters.
void encode(const Plan& plan, char* text);

/// `memory` has decoded_size(text.size()) bytes and is aligned to 8. Null if the text is not a whole plan.
const Plan* decode(std::string_view text, void* memory);

}  // namespace memplace::plan

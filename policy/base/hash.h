// A 64-bit hash. Site ids in stored profiles and policies come from it, so it must never change.
// Safe anywhere, inside malloc too.
#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

namespace memplace {

inline constexpr std::uint64_t kGoldenMultiplier = 0x9e3779b97f4a7c15;

/// Spreads keys that differ little over the slots of a table of 2^`bits`.
constexpr std::uint64_t slot_of(std::uint64_t key, unsigned bits) {
    return key * kGoldenMultiplier >> (64 - bits);
}

class Hash {
public:
    constexpr Hash& add(std::uint64_t word) {
        state_ = (state_ ^ word) * kGoldenMultiplier;
        state_ ^= state_ >> 29;
        return *this;
    }

    Hash& add(std::string_view bytes) {
        add(bytes.size());
        while (!bytes.empty()) {
            std::uint64_t word = 0;
            const std::size_t count = bytes.size() < sizeof word ? bytes.size() : sizeof word;
            std::memcpy(&word, bytes.data(), count);
            add(word);
            bytes.remove_prefix(count);
        }
        return *this;
    }

    constexpr std::uint64_t value() const { return state_; }

private:
    std::uint64_t state_ = 0x6d656d706c616365;
};

}  // namespace memplace

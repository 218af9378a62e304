#include "policy/plan/encoding.h"

#include "policy/base/hash.h"

namespace memplace::plan {
namespace {

constexpr std::string_view kAlphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";

std::string_view bytes_of(const Plan& plan) {
    return {reinterpret_cast<const char*>(&plan), plan.size};
}

}  // namespace

std::uint64_t checksum_of(const Plan& plan) {
    std::string_view bytes = bytes_of(plan);
    bytes.remove_prefix(sizeof plan.checksum);
    return Hash().add(bytes).value();
}

void encode(const Plan& plan, char* text) {
    unsigned pending = 0;
    unsigned bits = 0;
    for (const char byte : bytes_of(plan)) {
        pending |= unsigned{static_cast<unsigned char>(byte)} << bits;
        for (bits += 8; bits >= 6; bits -= 6, pending >>= 6) *text++ = kAlphabet[pending % 64];
    }
    if (bits > 0) *text = kAlphabet[pending];
}

const Plan* decode(std::string_view text, void* memory) {
    auto* byte = static_cast<unsigned char*>(memory);
    std::size_t pending = 0;
    unsigned bits = 0;
    for (const char letter : text) {
        pending |= kAlphabet.find(letter) % 64 << bits;  // a wrong letter fails the checksum
        for (bits += 6; bits >= 8; bits -= 8, pending >>= 8) *byte++ = static_cast<unsigned char>(pending);
    }
    const auto* plan = static_cast<const Plan*>(memory);
    const Bytes size = decoded_size(text.size());
    return size >= sizeof(Plan) && plan->size == size && plan->checksum == checksum_of(*plan) ? plan : nullptr;
}

}  // namespace memplace::plan

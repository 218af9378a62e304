// Writes machine code and tables where they will be used, or only measures them.
#pragma once

#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <span>

#include "policy/base/units.h"

namespace memplace::code {

using Byte = std::uint8_t;

class Writer {
public:
    /// Measures. What is then written at a multiple of 64 has the same size.
    Writer() = default;
    explicit Writer(Address begin) : begin_(begin), here_(begin) {}

    Address begin() const { return begin_; }
    Address here() const { return here_; }
    std::uint32_t size() const { return static_cast<std::uint32_t>(here_ - begin_); }

    void bytes(std::span<const Byte> source) {
        if (begin_ != 0 && !source.empty()) std::memcpy(reinterpret_cast<void*>(here_), source.data(), source.size());
        here_ += source.size();
    }
    void bytes(std::initializer_list<Byte> source) { bytes(std::span(source.begin(), source.size())); }

    /// The low bytes of `value`.
    template <typename Field>
    void put(std::uint64_t value) {
        bytes(std::span(reinterpret_cast<const Byte*>(&value), sizeof(Field)));
    }
    /// Fills in a field that was written before its value was known.
    void amend(Address field, Bytes value) const {
        if (begin_ != 0) Writer(field).put<std::uint32_t>(value);
    }

    /// The 32 bits that lead to `target` from the end of an instruction, which has `bytes_after` more.
    void displacement(Address target, Bytes bytes_after = 0) {
        put<std::uint32_t>(target - (here_ + sizeof(std::uint32_t) + bytes_after));
    }
    void jump(Address target) {
        bytes({0xe9});
        displacement(target);
    }

    void align(Bytes step) {
        while (here_ % step != 0) bytes({0});
    }

private:
    Address begin_ = 0;
    Address here_ = 0;
};

}  // namespace memplace::code

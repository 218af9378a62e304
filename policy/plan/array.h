// An array that finds its elements by an offset from itself, not by a pointer. Memory that holds both can be copied to
// any address, so a plan can pass between processes. Safe anywhere, inside malloc too.
#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "policy/base/units.h"

namespace memplace::plan {

template <typename Element>
class Array {
public:
    Array() = default;
    Array(const Array&) = delete;  // a copy would point elsewhere
    Array& operator=(const Array&) = delete;

    void point_at(std::span<const Element> elements) {
        distance_ = address_of(elements.data()) - address_of(this);
        size_ = elements.size();
    }

    const Element* begin() const { return reinterpret_cast<const Element*>(address_of(this) + distance_); }
    const Element* end() const { return begin() + size_; }
    std::size_t size() const { return size_; }
    bool empty() const { return size_ == 0; }
    const Element& operator[](std::size_t index) const { return begin()[index]; }

private:
    Address distance_ = 0;
    std::size_t size_ = 0;
};

/// Characters that are followed by a NUL.
struct Text : Array<char> {
    std::string_view view() const { return {begin(), size()}; }
    const char* c_str() const { return empty() ? "" : begin(); }
};

}  // namespace memplace::plan

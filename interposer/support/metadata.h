// Memory for our own records, apart from every allocator. It is never given back, so a pointer to a record stays
// valid for ever, which is what lets readers go without locks. Any thread may call these, under any lock.
#pragma once

#include <new>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>

#include "policy/base/units.h"

namespace memplace::metadata {

/// Zeroed, and untouched if it is large. Null when the address space is exhausted, as with all that follow.
void* allocate(Bytes size, Bytes alignment);

/// With no arguments, members without an initializer stay zero and their pages untouched.
template <typename Record, typename... Arguments>
Record* create(Arguments&&... arguments) {
    void* memory = allocate(sizeof(Record), alignof(Record));
    if (memory == nullptr) return nullptr;
    if constexpr (sizeof...(arguments) == 0)
        return new (memory) Record;
    else
        return new (memory) Record{std::forward<Arguments>(arguments)...};
}

/// For elements that are valid as all zeroes. Empty on failure.
template <typename Element>
std::span<Element> create_array(std::size_t count) {
    // NOLINTNEXTLINE(bugprone-sizeof-expression): an element may well be a pointer
    auto* elements = static_cast<Element*>(allocate(count * sizeof(Element), alignof(Element)));
    return {elements, elements == nullptr ? 0 : count};
}

/// A copy that is followed by a NUL.
std::string_view keep(std::string_view text);

/// Reuses records of one type. The caller serialises its use.
template <typename Record>
class Recycler {
public:
    Record* take() {
        if (spare_ == nullptr) return create<Record>();
        return new (std::exchange(spare_, spare_->next)) Record;
    }
    void give(Record& record) { record.next = std::exchange(spare_, &record); }

private:
    Record* spare_ = nullptr;
};

}  // namespace memplace::metadata

// Every replaceable operator new and delete.

#include <cstdlib>
#include <new>

#include "interposer/entry/cxx_runtime.h"
#include "interposer/entry/export.h"
#include "interposer/os/message.h"
#include "interposer/runtime/fast_path.h"

namespace memplace::entry {
namespace {

using runtime::next;
using enum Operator;

constexpr bool is_aligned(Operator which) {
    return which >= kNewAligned;
}
constexpr bool may_throw(Operator which) {
    return static_cast<unsigned>(which) % 4 < 2;
}

/// Leaves the rest to the program's own runtime, which tries again, calls the new-handler and throws.
[[gnu::cold, gnu::noinline]] void* out_of_memory(Operator which, Bytes size, Bytes alignment) {
    // A nothrow form takes one more argument, a reference that nobody reads. The others ignore it.
    const std::nothrow_t tag{};
    if (void* original = original_operator(which)) {
        if (!is_aligned(which)) return reinterpret_cast<void* (*)(Bytes, const std::nothrow_t&)>(original)(size, tag);
        return reinterpret_cast<void* (*)(Bytes, Bytes, const std::nothrow_t&)>(original)(size, alignment, tag);
    }
    if (!may_throw(which)) return nullptr;
    os::say("operator new cannot allocate ", size, " bytes, and there is no C++ runtime to throw bad_alloc");
    std::abort();
}

template <Operator kWhich>
void* next_new(Bytes size, Bytes alignment) {
    void* block = is_aligned(kWhich) ? next.memalign(alignment, size) : next.malloc(size);
    return block != nullptr ? block : out_of_memory(kWhich, size, alignment);
}

constexpr Bytes alignment_in(const auto&...) {
    return arena::kQuantum;
}
constexpr Bytes alignment_in(std::align_val_t alignment, const auto&...) {
    return static_cast<std::size_t>(alignment);
}

/// `Rest` are the operator's other parameters, exactly.
template <Operator kWhich, typename... Rest>
[[gnu::noinline]] void* forward_new(Bytes size, Rest... rest) {
    void* original = operator_to_forward_to(kWhich);
    if (original != nullptr) return reinterpret_cast<void* (*)(Bytes, Rest...)>(original)(size, rest...);
    return runtime::allocate<next_new<kWhich>>(size, alignment_in(rest...));
}

template <Operator kWhich, typename... Rest>
[[gnu::always_inline]] inline void* handle_new(Bytes size, Rest... rest) {
    if (!operators_are_plain.load(std::memory_order_relaxed)) [[unlikely]]
        return forward_new<kWhich, Rest...>(size, rest...);
    return runtime::allocate<next_new<kWhich>>(size, alignment_in(rest...));
}

template <typename... Rest>
[[gnu::noinline]] void forward_delete(void* block, Operator which, Rest... rest) {
    void* original = operator_to_forward_to(which);
    original != nullptr ? reinterpret_cast<void (*)(void*, Rest...)>(original)(block, rest...)
                        : runtime::release(block);
}

template <Operator kWhich, typename... Rest>
[[gnu::always_inline]] inline void handle_delete(void* block, Rest... rest) {
    if (!operators_are_plain.load(std::memory_order_relaxed)) [[unlikely]]
        return forward_delete<Rest...>(block, kWhich, rest...);
    runtime::release(block);
}

}  // namespace
}  // namespace memplace::entry

using memplace::entry::handle_delete;
using memplace::entry::handle_new;
using enum memplace::entry::Operator;
using Alignment = std::align_val_t;
using Nothrow = const std::nothrow_t&;

MEMPLACE_EXPORT void* operator new(size_t size) {
    return handle_new<kNew>(size);
}
MEMPLACE_EXPORT void* operator new[](size_t size) {
    return handle_new<kNewArray>(size);
}
MEMPLACE_EXPORT void* operator new(size_t size, Nothrow tag) noexcept {
    return handle_new<kNewNothrow, Nothrow>(size, tag);
}
MEMPLACE_EXPORT void* operator new[](size_t size, Nothrow tag) noexcept {
    return handle_new<kNewArrayNothrow, Nothrow>(size, tag);
}
MEMPLACE_EXPORT void* operator new(size_t size, Alignment alignment) {
    return handle_new<kNewAligned>(size, alignment);
}
MEMPLACE_EXPORT void* operator new[](size_t size, Alignment alignment) {
    return handle_new<kNewArrayAligned>(size, alignment);
}
MEMPLACE_EXPORT void* operator new(size_t size, Alignment alignment, Nothrow tag) noexcept {
    return handle_new<kNewAlignedNothrow, Alignment, Nothrow>(size, alignment, tag);
}
MEMPLACE_EXPORT void* operator new[](size_t size, Alignment alignment, Nothrow tag) noexcept {
    return handle_new<kNewArrayAlignedNothrow, Alignment, Nothrow>(size, alignment, tag);
}

MEMPLACE_EXPORT void operator delete(void* block) noexcept {
    handle_delete<kDelete>(block);
}
MEMPLACE_EXPORT void operator delete[](void* block) noexcept {
    handle_delete<kDeleteArray>(block);
}
MEMPLACE_EXPORT void operator delete(void* block, Nothrow tag) noexcept {
    handle_delete<kDeleteNothrow, Nothrow>(block, tag);
}
MEMPLACE_EXPORT void operator delete[](void* block, Nothrow tag) noexcept {
    handle_delete<kDeleteArrayNothrow, Nothrow>(block, tag);
}
MEMPLACE_EXPORT void operator delete(void* block, size_t size) noexcept {
    handle_delete<kDeleteSized>(block, size);
}
MEMPLACE_EXPORT void operator delete[](void* block, size_t size) noexcept {
    handle_delete<kDeleteArraySized>(block, size);
}
MEMPLACE_EXPORT void operator delete(void* block, Alignment alignment) noexcept {
    handle_delete<kDeleteAligned>(block, alignment);
}
MEMPLACE_EXPORT void operator delete[](void* block, Alignment alignment) noexcept {
    handle_delete<kDeleteArrayAligned>(block, alignment);
}
MEMPLACE_EXPORT void operator delete(void* block, Alignment alignment, Nothrow tag) noexcept {
    handle_delete<kDeleteAlignedNothrow, Alignment, Nothrow>(block, alignment, tag);
}
MEMPLACE_EXPORT void operator delete[](void* block, Alignment alignment, Nothrow tag) noexcept {
    handle_delete<kDeleteArrayAlignedNothrow, Alignment, Nothrow>(block, alignment, tag);
}
MEMPLACE_EXPORT void operator delete(void* block, size_t size, Alignment alignment) noexcept {
    handle_delete<kDeleteSizedAligned>(block, size, alignment);
}
MEMPLACE_EXPORT void operator delete[](void* block, size_t size, Alignment alignment) noexcept {
    handle_delete<kDeleteArraySizedAligned>(block, size, alignment);
}

#include "interposer/entry/guards/datatypes.h"

#include <cstring>

namespace memplace::entry::datatypes {
namespace {

using replica::ForeignWrites;
using GetExtent = int (*)(std::uintptr_t datatype, long* lower_bound, long* extent);

/// In bytes from the buffer.
struct Reach {
    void widen(const Reach& other) {
        for (long seen = first; other.first < seen && !first.compare_exchange_weak(seen, other.first);) {
        }
        for (long seen = end; other.end > seen && !end.compare_exchange_weak(seen, other.end);) {
        }
    }

    void pin(Address buffer, long count, ForeignWrites& writes) const {
        long further = 0;
        if (first >= end || count <= 0 || __builtin_mul_overflow(count - 1, stride.load(), &further)) return;
        writes.pin(buffer + static_cast<Address>(first + std::min(further, 0L)),
                   static_cast<Bytes>(end - first) + static_cast<Bytes>(std::abs(further)));
    }

    std::atomic<long> first;
    std::atomic<long> end;
    std::atomic<long> stride;  ///< from one element to the next, if it leaves room for another block between them
};

struct Datatype {
    std::atomic<std::uint32_t> name;
    Reach reach;
};

/// A hash table. MPI uses the handles of freed datatypes again, and the entries with them.
constinit std::array<Datatype, 4096> known{};
/// Of the datatypes that have no entry. It counts for every call.
constinit Reach of_others{};
constinit std::atomic<bool> has_any{false};
constinit std::atomic<GetExtent> get_extent{nullptr};
constinit std::atomic<GetExtent> get_true_extent{nullptr};

Reach* reach_of(std::uintptr_t handle, bool add) {
    constexpr std::uint32_t kMostProbes = 32;
    const auto name = static_cast<std::uint32_t>(handle);
    for (std::uint32_t probe = 0; name != 0 && probe < kMostProbes; ++probe) {
        Datatype& entry = known[((name * 0x9e3779b1U >> 20) + probe) % known.size()];
        std::uint32_t found = entry.name;
        if (found == 0 && !add) break;
        if ((found == 0 && entry.name.compare_exchange_strong(found, name)) || found == name) return &entry.reach;
    }
    return nullptr;
}

GetExtent look_up(std::atomic<GetExtent>& function, const char* name, const void* caller) {
    if (function == nullptr) function = reinterpret_cast<GetExtent>(find_definition(name, nullptr, caller));
    return function;
}

}  // namespace

void commits(const Arguments& a, ForeignWrites& writes) {
    if (!writes.is_active() || a[0] == 0) return;
    // A function that takes an int ignores what is read beyond it.
    std::uintptr_t handle = 0;
    std::memcpy(&handle, reinterpret_cast<const void*>(a[0]), a[0] % sizeof handle == 0 ? sizeof handle : sizeof(int));
    const GetExtent ask_for_data = look_up(get_true_extent, "PMPI_Type_get_true_extent", a.caller());
    const GetExtent ask_for_stride = look_up(get_extent, "PMPI_Type_get_extent", a.caller());
    long first = 0;
    long size = 0;
    long unused = 0;
    long stride = 0;
    if (ask_for_data == nullptr || ask_for_stride == nullptr || ask_for_data(handle, &first, &size) != 0 ||
        ask_for_stride(handle, &unused, &stride) != 0) {
        return;
    }
    // Displacements that are addresses count from MPI_BOTTOM, in whichever call.
    writes.pin(static_cast<Address>(first), static_cast<Bytes>(size));
    has_any = true;
    if (Reach* reach = reach_of(handle, true)) {
        reach->first = first;
        reach->end = first + size;
        reach->stride = stride < 0 || stride > size ? stride : 0;
    } else {
        of_others.widen({first, first + size, 0});
    }
}

void duplicates(const Arguments& a, ForeignWrites& /*writes*/) {
    // The duplicate is committed too, and its handle is not known before the call.
    if (const Reach* reach = reach_of(a[0], false)) of_others.widen(*reach);
}

void pin_reach(const Arguments& a, std::size_t buffer, ForeignWrites& writes) {
    if (!has_any.load(std::memory_order_relaxed)) return;
    of_others.pin(a[buffer], 1, writes);
    // The datatype follows the count, or the counts and the displacements. To take another argument for one only opens
    // more than is needed.
    if (const Reach* reach = reach_of(a[buffer + 2], false))
        reach->pin(a[buffer], a[buffer + 1] >> 32 == 0 ? static_cast<long>(a[buffer + 1]) : 1, writes);
    if (const Reach* reach = reach_of(a[buffer + 3], false)) reach->pin(a[buffer], 1, writes);
}

void forget_library() {
    get_extent = get_true_extent = nullptr;
}

}  // namespace memplace::entry::datatypes

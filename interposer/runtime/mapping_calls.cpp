#include "interposer/runtime/mapping_calls.h"

#include <sys/mman.h>
#include <sys/shm.h>

#include "interposer/loader/exports.h"
#include "interposer/os/mappings.h"
#include "interposer/os/proc.h"
#include "interposer/runtime/next.h"
#include "interposer/runtime/runtime.h"

namespace memplace::runtime {
namespace {

using object::End;
using sources::Region;
using Parts = features::Sources::Parts;

constexpr int kKeepsOldRange = 4;  // MREMAP_DONTUNMAP, of Linux 5.7

/// What it maps is the heap, and it may hold a lock of its own meanwhile.
constinit Range next_allocator;
constinit Bytes page_size = 0;

class CallOrigin final : public sources::Origin {
public:
    CallOrigin(Runtime& runtime, const site::Caller& caller, bool is_window = false)
        : runtime_(runtime), caller_(caller), is_window_(is_window) {}

    const site::Site& site() const override {
        if (site_ != nullptr) return *site_;
        ThreadState* thread = runtime_.sites.are_needed() ? runtime_.threads.own() : nullptr;
        return *(site_ =
                     thread == nullptr ? &runtime_.sites.anonymous() : &runtime_.sites.find(caller_, thread->finder));
    }
    bool is_left_alone() const override {
        const std::optional<loader::LoadedObject> module = loader::find_loaded(caller_.code);
        return !is_window_ && module && sources::is_middleware(module->name);
    }

private:
    Runtime& runtime_;
    const site::Caller& caller_;
    bool is_window_;
    mutable const site::Site* site_ = nullptr;
};

/// Runs `work`, unless the call comes from our own code, or from a signal handler that has interrupted it.
[[gnu::always_inline]] inline void with_sources(const auto& work) {
    Runtime* runtime = fast_path.runtime.load(std::memory_order_acquire);
    if (runtime == nullptr || this_thread.busy || thread_holds_lock()) return;
    const Busy busy;
    work(*runtime, *runtime->features.sources.parts());
}

/// Empty unless the kernel will take the range.
Range pages_at(const void* address, std::size_t size) {
    const Address begin = address_of(address);
    const Address end = round_up(begin + size, page_size);
    return begin == round_down(begin, page_size) && size < kUnlimited / 2 && end > begin ? Range{begin, end} : Range{};
}

std::optional<Region> end_regions(Range range, End end) {
    std::optional<Region> first;
    with_sources([&](Runtime& /*runtime*/, Parts& parts) { first = parts.tracker.end(range, end); });
    return first;
}

void after_map(const sources::MapCall& call, const site::Caller& caller, const std::optional<Region>& replaced) {
    with_sources([&](Runtime& runtime, Parts& parts) {
        if (!next_allocator.contains(caller.code))
            parts.mappings.after_map(call, CallOrigin(runtime, caller), replaced);
    });
}

/// Whether the range is mapped throughout, and in one way but for what the kernel does not show: policy and advice.
/// If so, `last` is where the last of its mappings starts.
bool is_mapped_alike(Range range, Address& last) {
    Address reached = range.begin;
    Text<4> rights;
    os::for_each_mapping([&](const os::Mapping& mapping) {
        if (reached >= range.end || !mapping.range.contains(reached)) return;
        if (reached == range.begin) rights << mapping.rights;
        if (mapping.rights == rights.view()) last = std::exchange(reached, mapping.range.end);
    });
    return reached >= range.end;
}

/// The kernel remaps only a range that lies in one mapping, and stripes, budgets and huge pages split what the program
/// has made as one. This does what the program has asked for, a mapping at a time.
void* remap_in_parts(Range old, Bytes new_size, int flags, void* target) {
    auto& remap = next_mapping_calls.mremap;
    Address last = 0;
    if (!is_mapped_alike(old, last)) return MAP_FAILED;
    if ((flags & (MREMAP_FIXED | kKeepsOldRange)) == 0) {
        const Range tail{last, old.end};
        if (remap(tail.data(), tail.size(), tail.size() + new_size - old.size(), 0, nullptr) != MAP_FAILED)
            return old.data();
        if ((flags & MREMAP_MAYMOVE) == 0) return MAP_FAILED;
    }
    const Range now = (flags & MREMAP_FIXED) != 0 ? pages_at(target, new_size) : os::map_inaccessible(new_size);
    const auto move = [&](Range part, Bytes size) {
        void* const to = reinterpret_cast<void*>(now.begin + (part.begin - old.begin));
        return remap(part.data(), part.size(), size, flags | MREMAP_FIXED, to) != MAP_FAILED;
    };
    // The last part goes first, since only growing can meet a limit. Nothing has changed if that fails.
    if (now.empty() || !move({last, old.end}, now.size() - (last - old.begin))) {
        if ((flags & MREMAP_FIXED) == 0) os::unmap(now);
        errno = ENOMEM;
        return MAP_FAILED;
    }
    bool is_done = true;
    os::for_each_mapping([&](const os::Mapping& mapping) {
        const Range part{std::max(mapping.range.begin, old.begin), std::min(mapping.range.end, last)};
        if (!part.empty()) is_done &= move(part, part.size());
    });
    return is_done ? now.data() : MAP_FAILED;
}

}  // namespace

void prepare_mapping_calls() {
    auto& [map, map64, unmap, remap, attach, detach] = next_mapping_calls;
    [](auto&... calls) { (calls.get(), ...); }(map, map64, unmap, remap, attach, detach);
    const Runtime* runtime = fast_path.runtime;
    if (runtime == nullptr || runtime->features.sources.parts() == nullptr) return;
    const auto allocator = loader::find_loaded(reinterpret_cast<Address>(next.malloc));
    next_allocator = allocator.value_or(loader::LoadedObject{}).extent();
    page_size = os::page_size();
    follows_mappings = true;
}

void* follow_mmap(void* address, std::size_t size, int protection, int flags, int descriptor, off_t offset,
                  MapFunction next_mmap, const site::Caller& caller) {
    // The old contents stay if the call fails.
    const std::optional<Region> replaced =
        (flags & MAP_FIXED) != 0 ? end_regions(pages_at(address, size), End::kLeaves) : std::nullopt;
    with_sources([&](Runtime& runtime, Parts& /*parts*/) {
        if (address != nullptr || next_allocator.contains(caller.code)) return;
        address = reinterpret_cast<void*>(runtime.features.replication.address_for_mapping(size, protection, flags));
    });
    void* const mapped = next_mmap(address, size, protection, flags, descriptor, offset);
    if (mapped != MAP_FAILED)
        after_map({pages_at(mapped, size), protection, flags, descriptor, static_cast<Address>(offset)}, caller,
                  replaced);
    return mapped;
}

int follow_munmap(void* address, std::size_t size) {
    with_sources([&](Runtime& /*runtime*/, Parts& parts) {
        const Range range = pages_at(address, size);
        if (parts.tracker.regions.may_overlap(range)) parts.tracker.end(range, End::kUnmapped);
    });
    return next_mapping_calls.munmap(address, size);
}

void* follow_mremap(void* address, std::size_t size, std::size_t new_size, int flags, void* target,
                    const site::Caller& caller) {
    Range old = pages_at(address, size);
    const Range resized = pages_at(address, new_size);
    const bool must_move = (flags & (MREMAP_FIXED | kKeepsOldRange)) != 0;
    if (!old.empty() && !resized.empty() && resized.end < old.end) {
        end_regions({resized.end, old.end}, End::kLeaves);
        old = resized;
    }
    if ((flags & MREMAP_FIXED) != 0) end_regions(pages_at(target, new_size), End::kLeaves);
    if (old.empty() || resized.empty() || (resized == old && !must_move))
        return next_mapping_calls.mremap(address, size, new_size, flags, target);

    const std::optional<Region> moved = end_regions(old, End::kLeaves);
    const int errno_before = errno;
    void* result = next_mapping_calls.mremap(address, size, new_size, flags, target);
    if (result == MAP_FAILED && errno == EFAULT && moved) {
        result = remap_in_parts(old, resized.size(), flags, target);
        if (result != MAP_FAILED && new_size < size)
            next_mapping_calls.munmap(reinterpret_cast<void*>(old.end), pages_at(address, size).end - old.end);
        if (result != MAP_FAILED) errno = errno_before;
    }
    with_sources([&](Runtime& runtime, Parts& parts) {
        if (next_allocator.contains(caller.code) || (result == MAP_FAILED && !moved)) return;
        parts.mappings.after_remap(old, result == MAP_FAILED ? old : pages_at(result, new_size),
                                   CallOrigin(runtime, caller), moved);
    });
    return result;
}

void* follow_shmat(int id, const void* address, int flags, const site::Caller& caller) {
    const Bytes size = os::size_of_segment(id);
    if ((flags & SHM_REMAP) != 0) end_regions(pages_at(address, size), End::kLeaves);
    void* const attached = next_mapping_calls.shmat(id, address, flags);
    const int protection =
        PROT_READ | ((flags & SHM_RDONLY) != 0 ? 0 : PROT_WRITE) | ((flags & SHM_EXEC) != 0 ? PROT_EXEC : 0);
    if (attached != MAP_FAILED && size > 0) after_map({pages_at(attached, size), protection, MAP_SHARED}, caller, {});
    return attached;
}

int follow_shmdt(const void* address) {
    with_sources([&](Runtime& /*runtime*/, Parts& parts) {
        const std::optional<Region> region = parts.tracker.regions.first_in(pages_at(address, 1));
        if (region && region->object.source == plan::Source::kShared)
            parts.tracker.end(region->object.range, End::kLeaves);
    });
    return next_mapping_calls.shmdt(address);
}

void follow_window(Range window, const site::Caller& caller) {
    with_sources([&](Runtime& runtime, Parts& parts) {
        // The pages at its ends may hold a neighbouring rank's part, or MPI's own data.
        const Range pages = window.interior(os::page_size());
        if (pages.empty() || parts.tracker.regions.first_in(pages)) return;
        bool is_shared = false;  // MPI may have taken it from the heap
        os::for_each_mapping([&](const os::Mapping& mapping) {
            if (mapping.range.contains(pages.begin)) is_shared = mapping.rights == "rw-s";
        });
        const sources::MapCall call{pages, PROT_READ | PROT_WRITE, MAP_SHARED};
        if (is_shared) parts.mappings.after_map(call, CallOrigin(runtime, caller, true), {});
    });
}

void before_call_on_mappings(long number, Address address, std::size_t size, std::uintptr_t third) {
    constexpr std::array<long, 6> kOnMappings{SYS_mprotect, SYS_pkey_mprotect, SYS_madvise,
                                              SYS_mbind,    SYS_munmap,        SYS_mremap};
    if (std::ranges::count(kOnMappings, number) == 0) return;
    with_sources([&](Runtime& /*runtime*/, Parts& parts) {
        const Range range = pages_at(reinterpret_cast<void*>(address), size);
        if (!parts.tracker.regions.may_overlap(range)) return;
        if (number == SYS_mprotect || number == SYS_pkey_mprotect)
            parts.mappings.before_protect(range, static_cast<int>(third));
        if (number == SYS_madvise) parts.tracker.before_advice(range, static_cast<int>(third));
        if (number == SYS_munmap || number == SYS_mremap) parts.tracker.end(range, End::kLeaves);  // past our entries
        // The program's own policy beats a rule's.
        const auto has_rule = [](const Region& region, bool& is_wanted) { is_wanted = region.object.rule.has_value(); };
        if (number == SYS_mbind) parts.tracker.end(range, End::kLeaves, has_rule);
    });
}

}  // namespace memplace::runtime

#include "interposer/runtime/allocator_entries.h"

#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <tuple>
#include <utility>

#include "interposer/loader/exports.h"
#include "interposer/runtime/fast_path.h"

namespace memplace::runtime {
namespace {

/// What a function does with the block that it is given.
enum class Effect : std::uint8_t {
    kFrees,
    kMeasures,          ///< returns the usable size, after an attempt to resize in place if it is xallocx
    kExpands,           ///< returns the block if it can hold a size, and else null
    kReallocates,       ///< as realloc does
    kResizes,           ///< with options that only its allocator knows
    kResizesOrFrees,    ///< likewise, and frees the block if it fails
    kResizesByPointer,  ///< likewise, given the address of the pointer; returns an error number
};
using enum Effect;

struct Entry {
    std::string_view name;  ///< a `*` at its end stands for anything
    Effect effect;
    std::uint8_t block = 0;  ///< which argument is the block

    bool covers(std::string_view symbol) const {
        if (symbol.front() != name.front()) return false;
        return name.ends_with('*') ? symbol.starts_with(name.substr(0, name.size() - 1)) : symbol == name;
    }
};

/// The first row that covers a name holds.
constexpr auto kEntries = std::to_array<Entry>({
    // C, glibc and the BSDs
    {"free", kFrees},
    {"cfree", kFrees},
    {"vfree", kFrees},
    {"free_sized", kFrees},
    {"free_aligned_sized", kFrees},
    {"__libc_free", kFrees},
    {"__libc_cfree", kFrees},
    {"realloc", kReallocates},
    {"__libc_realloc", kReallocates},
    {"reallocarray", kResizes},
    {"reallocf", kResizesOrFrees},
    {"reallocarr", kResizesByPointer},
    {"malloc_usable_size", kMeasures},
    {"malloc_size", kMeasures},
    // The operators delete and delete[], but for their placement forms
    {"_ZdlPv", kFrees},
    {"_ZdlPvm*", kFrees},
    {"_ZdlPvRK*", kFrees},
    {"_ZdlPvSt*", kFrees},
    {"_ZdaPv", kFrees},
    {"_ZdaPvm*", kFrees},
    {"_ZdaPvRK*", kFrees},
    {"_ZdaPvSt*", kFrees},
    // jemalloc
    {"dallocx", kFrees},
    {"sdallocx", kFrees},
    {"sallocx", kMeasures},
    {"xallocx", kMeasures},
    {"rallocx", kResizes},
    // tcmalloc
    {"tc_free*", kFrees},
    {"tc_cfree", kFrees},
    {"tc_delete*", kFrees},
    {"tc_realloc", kReallocates},
    {"tc_malloc_size", kMeasures},
    {"MallocExtension_GetAllocatedSize", kMeasures},
    {"_ZN22TCMallocImplementation16GetAllocatedSizeEPKv", kMeasures, 1},
    // mimalloc
    {"mi_free*", kFrees},
    {"mi_cfree", kFrees},
    {"mi_usable_size", kMeasures},
    {"mi_malloc_size", kMeasures},
    {"mi_malloc_usable_size", kMeasures},
    {"mi_expand", kExpands},
    {"mi__expand", kExpands},
    {"mi_reallocf", kResizesOrFrees},
    {"mi_reallocarr", kResizesByPointer},
    {"mi_realloc*", kResizes},
    {"mi_rezalloc*", kResizes},
    {"mi_recalloc*", kResizes},
    {"mi_aligned_recalloc", kResizes},
    {"mi_aligned_offset_recalloc", kResizes},
    {"mi_new_realloc*", kResizes},
    {"mi_heap_reallocf", kResizesOrFrees, 1},
    {"mi_heap_realloc*", kResizes, 1},
    {"mi_heap_rezalloc*", kResizes, 1},
    {"mi_heap_recalloc*", kResizes, 1},
});

/// Each names the library that defines it as an allocator. That of `free` may be a wrapper before one of the others.
constexpr std::array kSignsOfAllocators{"free", "sdallocx", "tc_free", "mi_free"};

// All of these functions take up to six integers or pointers and return at most one, so one signature passes them all.
using Word = std::uintptr_t;
using Arguments = std::array<Word, 6>;
using Function = Word (*)(Word, Word, Word, Word, Word, Word);

/// A function that has been redirected. Each has a stub of its own.
struct Target {
    Function original;
    const Entry* entry;

    Word call(const Arguments& arguments) const { return std::apply(original, arguments); }
};

/// libc and the three allocators have about 100 in all, where several names of one function count once.
constexpr std::size_t kMostTargets = 128;
constinit std::array<Target, kMostTargets> targets{};
constinit std::size_t target_count = 0;

/// Lets the allocator resize a copy of a placed block. `place` is where the function finds the block.
Word resize_copy(const Target& target, Arguments& arguments, Word& place) {
    const Effect effect = target.entry->effect;
    void* const block = reinterpret_cast<void*>(place);
    const Bytes size = usable_size(block);
    void* const copy = next.calloc(1, size);  // the forms that zero take all of the copy's spare room for zeroed
    Word result = effect == kResizesByPointer ? ENOMEM : 0;
    if (copy != nullptr) {
        place = address_of(std::memcpy(copy, block, size));
        result = target.call(arguments);
    }
    const bool has_failed = effect == kResizesByPointer ? static_cast<int>(result) != 0 : result == 0;
    if (has_failed && effect != kResizesOrFrees) {
        place = address_of(block);
        next.free(copy);
    } else {
        release(block);
    }
    return result;
}

/// Tells a profile that a block of the next allocator is about to go.
void stop_watching(void* block) {
    const Runtime* runtime = fast_path.runtime.load(std::memory_order_acquire);
    if (runtime == nullptr || runtime->watcher == nullptr || !runtime->watcher->may_watch(block)) return;
    if (thread_holds_lock()) return;
    const Busy busy;
    runtime->watcher->before_release(block);
}

[[gnu::noinline]] Word handle(const Target& target, Arguments arguments) {
    const Effect effect = target.entry->effect;
    Word& argument = arguments[target.entry->block];
    Word& place = effect == kResizesByPointer && argument != 0 ? *reinterpret_cast<Word*>(argument) : argument;
    void* const block = reinterpret_cast<void*>(place);
    if (arena::PageMap::owner_of(block) == nullptr) {
        if (effect != kMeasures && effect != kExpands) stop_watching(block);
        return target.call(arguments);
    }
    if (effect == kMeasures) return usable_size(block);
    if (effect == kExpands) return arguments[1] <= usable_size(block) ? place : 0;
    if (effect == kReallocates) return address_of(reallocate(block, arguments[1]));
    if (effect != kFrees) return resize_copy(target, arguments, place);
    release(block);
    return 0;
}

[[gnu::noinline]] Word dispatch(Word first, Word second, Word third, Word fourth, Word fifth, Word sixth,
                                const Target& target) {
    const bool is_first_argument = target.entry->block == 0 && target.entry->effect != kResizesByPointer;
    if (is_first_argument && !arena::PageMap::may_hold(first)) [[likely]]
        return target.original(first, second, third, fourth, fifth, sixth);
    return handle(target, {first, second, third, fourth, fifth, sixth});
}

template <std::size_t kIndex>
Word stub(Word first, Word second, Word third, Word fourth, Word fifth, Word sixth) {
    return dispatch(first, second, third, fourth, fifth, sixth, targets[kIndex]);
}

constexpr auto kStubs = []<std::size_t... kIndex>(std::index_sequence<kIndex...>) {
    return std::array<Function, kMostTargets>{stub<kIndex>...};
}(std::make_index_sequence<kMostTargets>());

void redirect_entries_of(const loader::LoadedObject& library, bool is_libc) {
    std::array<loader::Redirection, kMostTargets> redirections;
    std::size_t count = 0;
    loader::for_each_export(library, [&](std::string_view name, Address function) {
        // Of libc's thousands of names, few need a closer look. Its reallocarray calls the first realloc, which is
        // ours.
        if (is_libc && !name.starts_with("free") && name != "realloc" && name != "malloc_usable_size") return;
        const auto* entry = std::ranges::find_if(kEntries, [&](const Entry& row) { return row.covers(name); });
        const std::span known(redirections.data(), count);
        if (entry == kEntries.end() || target_count == kMostTargets ||
            std::ranges::count(known, function, &loader::Redirection::from) != 0)
            return;
        targets[target_count] = {reinterpret_cast<Function>(function), entry};
        redirections[count++] = {function, reinterpret_cast<Address>(kStubs[target_count++])};
    });
    loader::redirect_exports(library, {redirections.data(), count});
}

}  // namespace

void redirect_allocator_entries() {
    const loader::LoadedObject libc = loader::loaded_libc();
    std::array<std::optional<loader::LoadedObject>, kSignsOfAllocators.size()> allocators;
    std::ranges::transform(kSignsOfAllocators, allocators.begin(), [](const char* sign) {
        void* definition = dlsym(RTLD_NEXT, sign);
        return definition == nullptr ? std::nullopt : loader::find_loaded(address_of(definition));
    });
    redirect_entries_of(libc, true);
    for (auto* allocator = allocators.begin(); allocator != allocators.end(); ++allocator) {
        const auto is_same = [&](const auto& other) { return other && other->bias == (*allocator)->bias; };
        if (*allocator && (*allocator)->bias != libc.bias && std::none_of(allocators.begin(), allocator, is_same))
            redirect_entries_of(**allocator, false);
    }
}

}  // namespace memplace::runtime

// MPI libraries patch the code of whichever mmap, munmap, mremap, shmat and shmdt dlsym gives them, and that must be
// libc's. So ours have only a hidden version, which a linked call binds to and dlsym passes over, as with madvise.

#include "interposer/entry/mappings.h"

#include <sys/mman.h>

#include <algorithm>
#include <array>

#include "interposer/arena/promises.h"
#include "interposer/entry/export.h"
#include "interposer/entry/guards/guards.h"
#include "interposer/features/replica/unseen_writers.h"
#include "interposer/job/this_thread.h"
#include "interposer/loader/exports.h"
#include "interposer/runtime/mapping_calls.h"

#ifdef __x86_64__
#include "interposer/arch/x86_64/entry/stubs.h"
#else
#include "interposer/arch/aarch64/entry/stubs.h"
#endif

#define MEMPLACE_HIDDEN_VERSION(name) \
    asm(".symver memplace_versioned_" #name ", " #name "@" MEMPLACE_LIBC_SINCE("2.2.5"))
MEMPLACE_HIDDEN_VERSION(mmap);
MEMPLACE_HIDDEN_VERSION(mmap64);
MEMPLACE_HIDDEN_VERSION(munmap);
MEMPLACE_HIDDEN_VERSION(mremap);
MEMPLACE_HIDDEN_VERSION(shmat);
MEMPLACE_HIDDEN_VERSION(shmdt);

namespace {

using memplace::Address;
using memplace::address_of;
using memplace::runtime::next_mapping_calls;
using memplace::site::own_caller;
namespace runtime = memplace::runtime;
namespace unseen_writers = memplace::replica::unseen_writers;

[[gnu::always_inline]] inline bool passes_mappings() {
    return !runtime::follows_mappings.load(std::memory_order_relaxed);
}

[[gnu::always_inline]] inline void before_mapping(std::size_t size, int protection, int flags, void* caller) {
    if ((protection & PROT_EXEC) != 0) unseen_writers::before_mapping_code(protection, flags, caller);
    if ((protection & PROT_WRITE) != 0 && (flags & MAP_ANONYMOUS) != 0 && !memplace::job::this_thread.busy)
        memplace::arena::promises.expect(size);
}

/// Handles are integers or pointers, by the MPI library, so one signature serves them all.
int allocate_window(const char* name, const memplace::site::Caller& caller, Address size, Address unit, Address info,
                    Address communicator, void** base, void* window) {
    using Function = int (*)(Address, Address, Address, Address, void**, void*);
    constexpr int kMpiError = 16;
    void* const next = memplace::entry::find_definition(name, nullptr, reinterpret_cast<void*>(caller.code));
    const int result =
        next == nullptr ? kMpiError : reinterpret_cast<Function>(next)(size, unit, info, communicator, base, window);
    if (result == 0 && !passes_mappings())
        runtime::follow_window({address_of(*base), address_of(*base) + size}, caller);
    return result;
}

}  // namespace

extern "C" {

MEMPLACE_EXPORT void* memplace_versioned_mmap(void* address, std::size_t size, int protection, int flags,
                                              int descriptor, off_t offset) {
    before_mapping(size, protection, flags, __builtin_return_address(0));
    if (passes_mappings()) return next_mapping_calls.mmap(address, size, protection, flags, descriptor, offset);
    return runtime::follow_mmap(address, size, protection, flags, descriptor, offset, next_mapping_calls.mmap.get(),
                                own_caller());
}

MEMPLACE_EXPORT void* memplace_versioned_mmap64(void* address, std::size_t size, int protection, int flags,
                                                int descriptor, off_t offset) {
    before_mapping(size, protection, flags, __builtin_return_address(0));
    if (passes_mappings()) return next_mapping_calls.mmap64(address, size, protection, flags, descriptor, offset);
    return runtime::follow_mmap(address, size, protection, flags, descriptor, offset, next_mapping_calls.mmap64.get(),
                                own_caller());
}

MEMPLACE_EXPORT int memplace_versioned_munmap(void* address, std::size_t size) {
    return passes_mappings() ? next_mapping_calls.munmap(address, size) : runtime::follow_munmap(address, size);
}

/// The last argument is variadic, and means something only with some flags. Both ABIs pass it as any other.
MEMPLACE_EXPORT void* memplace_versioned_mremap(void* address, std::size_t size, std::size_t new_size, int flags,
                                                void* target) {
    if (passes_mappings()) return next_mapping_calls.mremap(address, size, new_size, flags, target);
    return runtime::follow_mremap(address, size, new_size, flags, target, own_caller());
}

MEMPLACE_EXPORT void* memplace_versioned_shmat(int id, const void* address, int flags) {
    return passes_mappings() ? next_mapping_calls.shmat(id, address, flags)
                             : runtime::follow_shmat(id, address, flags, own_caller());
}

MEMPLACE_EXPORT int memplace_versioned_shmdt(const void* address) {
    return passes_mappings() ? next_mapping_calls.shmdt(address) : runtime::follow_shmdt(address);
}

// MPI's Fortran bindings call the profiling names, and MPI 4 has a variant for large counts.
#define MEMPLACE_WINDOW_CALLS(X) \
    X(MPI_Win_allocate_shared)   \
    X(PMPI_Win_allocate_shared)  \
    X(MPI_Win_allocate_shared_c) \
    X(PMPI_Win_allocate_shared_c) X(MPI_Win_allocate) X(PMPI_Win_allocate) X(MPI_Win_allocate_c) X(PMPI_Win_allocate_c)
#define MEMPLACE_WINDOW_CALL(name)                                                                        \
    MEMPLACE_EXPORT int name(Address size, Address unit, Address info, Address communicator, void** base, \
                             void* window) {                                                              \
        return allocate_window(#name, own_caller(), size, unit, info, communicator, base, window);        \
    }
MEMPLACE_WINDOW_CALLS(MEMPLACE_WINDOW_CALL)

}  // extern "C"

namespace memplace::entry {

void prepare_mapping_entries() {
    if (!passes_mappings()) return;
    const loader::LoadedObject own =
        loader::find_loaded(reinterpret_cast<Address>(&allocate_window)).value_or(loader::LoadedObject{});
    constexpr std::array kNames{"mmap", "mmap64", "munmap", "mremap", "shmat", "shmdt"};
    std::array<Address, kNames.size() + 8> entries{};
    std::size_t count = 0;
    loader::for_each_export(own, [&](std::string_view name, Address entry) {
        if (name.starts_with("mmap") && unseen_writers::are_looked_for()) return;
        const bool is_ours = name.find("MPI_Win_allocate") != name.npos || std::ranges::count(kNames, name) > 0;
        if (is_ours && count < entries.size()) entries[count++] = entry;
    });
    loader::withdraw_exports_if(
        [&](Address definition, bool& withdraw) { withdraw = std::ranges::count(entries, definition) > 0; });
}

}  // namespace memplace::entry

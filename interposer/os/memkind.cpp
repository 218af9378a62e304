// The part of file_memory.h that needs memkind.

#include <memkind.h>
#include <sys/mman.h>

#include "interposer/os/file_memory.h"
#include "interposer/os/next_definition.h"
#include "interposer/os/process.h"

namespace memplace::os {
namespace {

// A kind is asked for pages, not for blocks, and lives only for that call. Its own heap would give a forked child's
// frees to the parent, keep a descriptor that the program may reuse, and wipe its blocks in a destructor.
struct Memkind {
    decltype(&memkind_create_pmem) create;
    void* (*map)(memkind_t kind, void* hint, std::size_t size);
    decltype(&memkind_destroy_kind) destroy;
};
constinit Memkind memkind_calls{};

}  // namespace

const char* load_memkind() {
    const KeepErrno keep;
    void* handle = dlopen("libmemkind.so.0", RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    Memkind found{};
    if (!look_up(handle, "memkind_create_pmem", found.create) || !look_up(handle, "memkind_pmem_mmap", found.map) ||
        !look_up(handle, "memkind_destroy_kind", found.destroy))
        return dlerror();
    memkind_calls = found;
    return nullptr;
}

FileMemory map_new_file(const char* directory, Bytes size) {
    if (memkind_calls.create == nullptr) return {.error = ELIBACC};
    const KeepErrno keep;
    const BlockedSignals blocked;
    memkind_t kind = nullptr;
    errno = 0;
    if (memkind_calls.create(directory, 0, &kind) != MEMKIND_SUCCESS) return {.error = errno != 0 ? errno : EINVAL};
    void* memory = memkind_calls.map(kind, nullptr, size);
    const Error error = errno != 0 ? errno : ENOSPC;
    memkind_calls.destroy(kind);
    if (memory != MAP_FAILED) return {{address_of(memory), address_of(memory) + size}};
    if (error == EFBIG) blocked.swallow(SIGXFSZ);
    return {.error = error};
}

}  // namespace memplace::os

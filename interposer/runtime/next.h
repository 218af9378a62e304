// The definitions that the program would use without us: glibc's, or those of another allocator after us.
// Any thread may call them at any time, before our start too: each is looked up on first use.
#pragma once

#include <cstddef>

namespace memplace::runtime {

struct Next {
    void* (*malloc)(std::size_t size);
    void (*free)(void* block);
    void* (*calloc)(std::size_t count, std::size_t size);
    void* (*realloc)(void* block, std::size_t size);
    int (*posix_memalign)(void** block, std::size_t alignment, std::size_t size);
    void* (*aligned_alloc)(std::size_t alignment, std::size_t size);
    void* (*memalign)(std::size_t alignment, std::size_t size);
    void* (*valloc)(std::size_t size);
    void* (*pvalloc)(std::size_t size);
    std::size_t (*malloc_usable_size)(void* block);
    int (*dlclose)(void* handle);
    void (*exit)(int status);  ///< _exit
};

[[gnu::visibility("hidden")]] extern constinit Next next;

/// Looks them all up now, so that no later call has to wait for the loader.
void look_up_next();

}  // namespace memplace::runtime

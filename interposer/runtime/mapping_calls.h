// The program's calls of mmap and its kin. Each goes on to the next definition, where MPI's hooks listen, and tells
// features/sources of it. Any thread may call these at any time, before our start too.
#pragma once

#include <sys/types.h>

#include <atomic>
#include <cstdint>

#include "interposer/os/next_definition.h"
#include "interposer/site/caller.h"

namespace memplace::runtime {

/// While this is false, the entry points call the next definitions themselves.
[[gnu::visibility("hidden")]] inline constinit std::atomic<bool> follows_mappings{false};

struct NextMappingCalls {
    os::NextDefinition<void*(void*, std::size_t, int, int, int, off_t)> mmap{"mmap"};
    os::NextDefinition<void*(void*, std::size_t, int, int, int, off_t)> mmap64{"mmap64"};
    os::NextDefinition<int(void*, std::size_t)> munmap{"munmap"};
    os::NextDefinition<void*(void*, std::size_t, std::size_t, int, void*)> mremap{"mremap"};
    os::NextDefinition<void*(int, const void*, int)> shmat{"shmat"};
    os::NextDefinition<int(const void*)> shmdt{"shmdt"};
};
[[gnu::visibility("hidden")]] inline constinit NextMappingCalls next_mapping_calls;

/// At our start, whether or not anything is placed.
void prepare_mapping_calls();

using MapFunction = void* (*)(void*, std::size_t, int, int, int, off_t);
void* follow_mmap(void* address, std::size_t size, int protection, int flags, int descriptor, off_t offset,
                  MapFunction next_mmap, const site::Caller& caller);
int follow_munmap(void* address, std::size_t size);
void* follow_mremap(void* address, std::size_t size, std::size_t new_size, int flags, void* target,
                    const site::Caller& caller);
void* follow_shmat(int id, const void* address, int flags, const site::Caller& caller);
int follow_shmdt(const void* address);

/// This rank's part of a window that MPI has just allocated.
void follow_window(Range window, const site::Caller& caller);

/// For the system calls of program_calls.h.
void before_call_on_mappings(long number, Address address, std::size_t size, std::uintptr_t third);

}  // namespace memplace::runtime

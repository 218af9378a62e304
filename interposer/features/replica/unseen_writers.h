// Looks for signs that something may write to the process's memory with neither a fault nor a guarded call, or keep
// hold of its pages. Protecting or replacing pages could then fail a call or lose a write. A sign stays for good.
//
// Any thread may call these, and none looks for anything until `begin`. Only `look_at_modules` is unsafe in a signal
// handler.
#pragma once

#include <cstdint>
#include <string_view>

#include "policy/base/units.h"
#include "profiler/format/unseen_writers.h"

namespace memplace::replica::unseen_writers {

using format::UnseenWriter;

/// At our start. `on_sign` hears of each kind of sign before its writer goes on, and perhaps from several threads.
/// `module` is the file in which it was found, or empty.
void begin(void (*on_sign)(UnseenWriter writer, std::string_view module));
bool are_looked_for();

void note(UnseenWriter writer, std::string_view module = {});
/// A bit for each that has been noted.
std::uint32_t noted();

/// A guard has seen the program hand memory to a device, so pinned pages are no longer a sign.
void expect_pinned_pages();
/// Whether the kernel may hold pages of the process that no guard knows of. It notes nothing.
bool may_hold_pages();
/// The same, but it notes the sign.
void look_for_held_pages();

// Code that is generated at run time may make system calls of its own. These two come before the program's calls of
// mmap and mprotect with PROT_EXEC.
void before_mapping_code(int protection, int flags, const void* caller);
void before_protecting_code(Range range, int protection, const void* caller);

/// Reads the code and the symbols of the modules that are new, under the loader's lock.
void look_at_modules();
/// Looks for held pages, and for rings among the mappings. That takes long if there are many.
void look_at_process();
/// Looks for mappings where steering would have its reservation. Only for a process that has none.
void look_at_addresses();

}  // namespace memplace::replica::unseen_writers

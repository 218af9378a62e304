#include "interposer/entry/sanitizers.h"

#include "interposer/entry/export.h"
#include "interposer/job/strict.h"
#include "interposer/loader/restart.h"
#include "interposer/os/process.h"
#include "policy/plan/environment.h"
#include "policy/plan/variables.h"

namespace memplace::entry {
namespace {

constinit bool is_too_late_to_leave = false;

/// The sanitizer's wrappers of libc do not work yet, so this makes its own system calls.
void leave_for(std::string_view sanitizer) {
    if (is_too_late_to_leave) return;
    is_too_late_to_leave = true;
    const plan::Environment environment(loader::first_environment());
    job::complain_before_exec(environment.is_on(plan::kStrictVariable), environment.is_first_rank(), os::program_name(),
                              " is built with ", sanitizer, ", so nothing in it can be placed or profiled");
    loader::restart_without_preloads("libmemplace");
}

}  // namespace

void note_program_has_started() {
    is_too_late_to_leave = true;
}

}  // namespace memplace::entry

// NOLINTBEGIN(*-reserved-identifier,*-naming)
extern "C" {

MEMPLACE_EXPORT const char* __asan_default_options() {
    if (memplace::entry::is_too_late_to_leave) return "";
    memplace::entry::leave_for("AddressSanitizer");
    return "verify_asan_link_order=0";  // it could not start over, as when the loader was run by hand
}
// AddressSanitizer asks for these too, which serves a program that has a function for the first.
MEMPLACE_EXPORT const char* __lsan_default_options() {
    memplace::entry::leave_for("AddressSanitizer or LeakSanitizer");
    return "";
}
MEMPLACE_EXPORT const char* __tsan_default_options() {
    memplace::entry::leave_for("ThreadSanitizer");
    return "";
}

}  // extern "C"
// NOLINTEND(*-reserved-identifier,*-naming)

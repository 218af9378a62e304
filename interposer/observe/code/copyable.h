// Tells from an instruction's module whether its function may be copied and rewritten. Safe in a signal handler.
#pragma once

#include <string_view>

#include "policy/base/units.h"

namespace memplace::code {

/// Whether the module's code runs inside our handlers, or with all signals blocked, where a load that faults would be
/// fatal.
bool must_not_fault(std::string_view module_path);

/// False for such a module, and for code that is generated at run time. A function may yet be refused for its own sake.
bool is_in_copyable_module(Address instruction);

}  // namespace memplace::code

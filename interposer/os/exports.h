// Our library's exported functions, and the definitions that they stand before.
#pragma once

#include "interposer/os/callback.h"
#include "policy/base/units.h"

namespace memplace::os {

/// Makes the loader overlook, from now on, each export of ours for whose address `judge` sets its flag.
void withdraw_exports_if(Callback<Address, bool&> judge);

/// A definition other than ours in the scope of the library that holds `caller`, or else in that of any library.
/// It may allocate, and changes what dlerror tells.
void* find_in_any_scope(const char* name, const void* caller);

}  // namespace memplace::os

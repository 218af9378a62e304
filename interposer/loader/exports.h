// Changes which definition of a function the dynamic loader resolves a name to: ours, or the one that ours hides.
#pragma once

#include <span>
#include <string_view>

#include "interposer/base/callback.h"
#include "interposer/loader/objects.h"
#include "policy/base/units.h"

namespace memplace::loader {

/// Makes the loader overlook, from now on, each export of ours for whose address `judge` sets its flag.
void withdraw_exports_if(Callback<Address, bool&> judge);

/// The C library of the program's namespace.
LoadedObject loaded_libc();

/// Calls `each` with the name and the address of each function that `library` exports, in all of its versions.
void for_each_export(const LoadedObject& library, Callback<std::string_view, Address> each);

struct Redirection {
    Address from;  ///< a function of the library, under any of its names
    Address to;
};

/// Leads every call that other code makes to these functions of `library` elsewhere, also one that passes a preload
/// by: from a library that is opened with RTLD_DEEPBIND, or through dlsym. Later look-ups give `to`, and so do the
/// references that the loader has already bound. Only an address that dlsym gave out earlier keeps its meaning.
///
/// A wrapper that is loaded after us gets `to` from RTLD_NEXT as well. So `to` must go on to `from` itself, and not to
/// our next definition, which may be that wrapper. Only for our start. False if the kernel refuses a change.
bool redirect_exports(const LoadedObject& library, std::span<const Redirection> redirections);

/// dlsym for one version of a function, or for the usual one if `version` is null. A library that defines the function
/// without versions stands for any, as it does when the loader binds a call.
void* find_in(void* handle, const char* name, const char* version);

/// A definition other than ours in the scope of the library that holds `caller`, or else in that of any library.
/// It may allocate, and changes what dlerror tells.
void* find_in_any_scope(const char* name, const void* caller, const char* version = nullptr);

}  // namespace memplace::loader

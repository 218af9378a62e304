// Lists the executable and the libraries that the dynamic loader has loaded.
#pragma once

#include <elf.h>

#include <optional>
#include <span>
#include <string_view>

#include "interposer/base/callback.h"
#include "interposer/base/text.h"
#include "policy/base/units.h"
#include "policy/match/module_identity.h"

namespace memplace::loader {

/// Its members point into the loader's memory, and hold while the object stays loaded.
struct LoadedObject {
    /// Where a segment of that type lies in memory; empty if there is none.
    Range segment(std::uint32_t type) const;
    /// From the first byte of the object to the last.
    Range extent() const;

    /// From the dynamic section; 0 or null if it has no such tag.
    Address dynamic_value(Elf64_Sxword tag) const;
    template <typename Element>
    Element* dynamic_table(Elf64_Sxword tag) const {
        const Address value = dynamic_value(tag);  // the loader has added the bias, if it could write there
        return reinterpret_cast<Element*>(value == 0 || extent().contains(value) ? value : value + bias);
    }
    std::span<Elf64_Sym> dynamic_symbols() const;
    /// Null unless it defines that symbol. It touches few pages, where a large program's names can fill many MiB.
    const Elf64_Sym* find_export(std::string_view symbol) const;

    /// By the note in which Go's linker stores its build id.
    bool has_go_runtime() const;

    std::string_view name;  ///< as it was opened; empty for the executable
    Address bias = 0;       ///< added to the ELF file's addresses
    std::span<const match::ProgramHeader> headers;
};

/// Any look-up of ours replaces what dlerror has to tell the program. After this scope it tells nothing of ours, and a
/// message that the program had yet to read comes back, inside that of a failed dlsym: libc has no other way to set it.
class KeepLoaderError {
public:
    KeepLoaderError();
    KeepLoaderError(const KeepLoaderError&) = delete;
    ~KeepLoaderError();

private:
    Text<511> unread_;
};

/// Call it once, before find_loaded, while the loader may be asked.
void prepare_loader_queries();

/// For an address that stays mapped. In rare cases this takes the loader's lock, so the caller must hold none of ours.
std::optional<LoadedObject> find_loaded(Address address);
/// This one takes no lock, so a signal handler may call it. The name is empty for the executable, and in those rare
/// cases.
std::optional<std::string_view> name_of_object_at(Address address);

/// Under the loader's lock, so that each object stays loaded during its call.
void for_each_loaded(Callback<const LoadedObject&> each);

/// Whether the object of that name is still at that bias. Another thread may be unloading it meanwhile, so this takes
/// the loader's lock, as the dlclose before it did.
bool is_still_loaded(std::string_view name, Address bias);

/// Has the loader load a shared object from memory, for good, and list it as `name`. Returns what it added to the
/// object's addresses, in `bias`. Only while the loader may be asked.
bool load_object(std::span<const char> image, const char* name, Address& bias);

/// No object is unloaded during `work`, which must not ask the loader for more than find_loaded. This waits for the
/// loader's lock, so the caller holds none of ours.
void while_objects_stay(Callback<> work);

}  // namespace memplace::loader

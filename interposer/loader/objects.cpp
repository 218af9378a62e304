#include "interposer/loader/objects.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>

#include "interposer/os/inspect.h"
#include "interposer/os/syscall.h"
#include "interposer/support/lock.h"

namespace memplace::loader {
namespace {

/// glibc's struct dl_find_object on 64-bit machines, declared here so that a build on an older glibc can use it too.
struct FoundObject {
    std::uint64_t flags;
    const ElfW(Ehdr) * start;
    const void* end;
    const link_map* map;
    std::array<std::uint64_t, 16> rest;
};
using FindObject = int (*)(Address, FoundObject*);
constinit FindObject find_object = nullptr;

template <typename Predicate>
std::optional<LoadedObject> search_under_loader_lock(const Predicate& wanted) {
    struct Search {
        const Predicate& wanted;
        std::optional<LoadedObject> found;
    } search{wanted};
    dl_iterate_phdr(
        [](dl_phdr_info* info, std::size_t, void* argument) {
            auto& [matches, found] = *static_cast<Search*>(argument);
            const LoadedObject object{info->dlpi_name, info->dlpi_addr, {info->dlpi_phdr, info->dlpi_phnum}};
            if (matches(object)) found = object;
            return found ? 1 : 0;
        },
        &search);
    return search.found;
}

template <typename Record>
bool copy_safely(const void* from, Record& into) {
    return os::read_safely(address_of(from), std::as_writable_bytes(std::span(&into, 1)));
}

LoadedObject executable_of(const link_map& map) {
    return {map.l_name,
            map.l_addr,
            {reinterpret_cast<const match::ProgramHeader*>(getauxval(AT_PHDR)), getauxval(AT_PHNUM)}};
}

/// The object of an entry in the loader's list, if its headers can be found. Another thread may be unloading it.
std::optional<LoadedObject> object_if_holds(const link_map* entry, Address address, bool& is_understood) {
    link_map map{};
    link_map before{};
    ElfW(Ehdr) header{};
    std::array<match::ProgramHeader, 32> room;
    is_understood = false;
    if (!copy_safely(entry, map) || !copy_safely(map.l_prev, before) || before.l_next != entry ||
        !copy_safely(reinterpret_cast<const void*>(map.l_addr), header) ||
        std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_phnum > room.size())
        return std::nullopt;
    const std::span headers(room.data(), header.e_phnum);
    if (!os::read_safely(map.l_addr + header.e_phoff, std::as_writable_bytes(headers))) return std::nullopt;
    const LoadedObject copy{"", map.l_addr, headers};
    is_understood = copy.segment(PT_DYNAMIC).begin == address_of(map.l_ld);
    if (!is_understood || !copy.extent().contains(address)) return std::nullopt;
    // The caller knows that the object at this address stays loaded.
    return LoadedObject{map.l_name,
                        map.l_addr,
                        {reinterpret_cast<const match::ProgramHeader*>(map.l_addr + header.e_phoff), header.e_phnum}};
}

/// The thread that holds the loader's lock may be waiting for this one: a callback of dl_iterate_phdr that is written
/// in Python waits for the interpreter's lock. So this follows the loader's list for debuggers, with reads that cannot
/// fault. It has no answer where the kernel refuses those, or the nearest object has an unusual layout.
std::optional<LoadedObject> search_list(Address address, bool& is_understood) {
    constexpr unsigned kMostObjects = 1U << 16;  // an entry that has been freed may lead in circles
    static constinit std::array<std::atomic<const link_map*>, 256> found_before{};
    is_understood = true;
    if (const LoadedObject executable = executable_of(*_r_debug.r_map); executable.extent().contains(address))
        return executable;

    std::atomic<const link_map*>& hint = found_before[address / kMiB % found_before.size()];
    if (auto object = object_if_holds(hint, address, is_understood)) return object;
    const link_map* nearest = nullptr;
    Address nearest_start = 0;
    link_map map = *_r_debug.r_map;
    for (unsigned count = 0; map.l_next != nullptr && count < kMostObjects; ++count) {
        const link_map* entry = map.l_next;
        if (!copy_safely(entry, map)) break;
        if (map.l_addr > address || map.l_addr < nearest_start) continue;
        nearest = entry;
        nearest_start = map.l_addr;
    }
    is_understood = true;
    const auto object = nearest == nullptr ? std::nullopt : object_if_holds(nearest, address, is_understood);
    if (object) hint = nearest;
    is_understood &= object || map.l_next == nullptr;
    return object;
}

std::optional<LoadedObject> search_list_or_lock(Address address) {
    bool is_understood = false;
    if (const auto object = search_list(address, is_understood); is_understood) return object;
    return search_under_loader_lock([&](const LoadedObject& other) { return other.extent().contains(address); });
}

// A GNU hash table starts with the count of its buckets, the first symbol in it, and the words of its filter.
std::span<const std::uint32_t> buckets_of(const std::uint32_t* header) {
    return {header + 4 + 2 * std::size_t{header[2]}, header[0]};
}

bool ends_chain(const std::uint32_t* header, std::uint32_t symbol) {
    return (buckets_of(header).data()[header[0] + symbol - header[1]] & 1) != 0;
}

std::size_t count_symbols(const LoadedObject& object) {
    if (const auto* hash = object.dynamic_table<std::uint32_t>(DT_HASH)) return hash[1];
    const auto* header = object.dynamic_table<std::uint32_t>(DT_GNU_HASH);
    if (header == nullptr || header[0] == 0) return 0;
    // The last symbol ends the chain of the highest bucket.
    const std::uint32_t first_hashed = header[1];
    std::uint32_t last = std::ranges::max(buckets_of(header));
    if (last < first_hashed) return first_hashed;
    while (!ends_chain(header, last)) ++last;
    return last + 1;
}

}  // namespace

Range LoadedObject::segment(std::uint32_t type) const {
    const auto header = std::ranges::find(headers, type, &match::ProgramHeader::p_type);
    return header == headers.end() ? Range{} : Range{bias + header->p_vaddr, bias + header->p_vaddr + header->p_memsz};
}

Range LoadedObject::extent() const {
    Range all = segment(PT_LOAD);
    for (const match::ProgramHeader& header : headers) {
        if (header.p_type == PT_LOAD) all.end = std::max(all.end, bias + header.p_vaddr + header.p_memsz);
    }
    return all;
}

Address LoadedObject::dynamic_value(Elf64_Sxword tag) const {
    const Range section = segment(PT_DYNAMIC);
    for (const Elf64_Dyn& entry :
         std::span(static_cast<Elf64_Dyn*>(section.data()), section.size() / sizeof(Elf64_Dyn))) {
        if (entry.d_tag == tag) return entry.d_un.d_val;
        if (entry.d_tag == DT_NULL) break;
    }
    return 0;
}

std::span<Elf64_Sym> LoadedObject::dynamic_symbols() const {
    return {dynamic_table<Elf64_Sym>(DT_SYMTAB), count_symbols(*this)};
}

const Elf64_Sym* LoadedObject::find_export(std::string_view symbol) const {
    const char* names = dynamic_table<char>(DT_STRTAB);
    const auto is_it = [&](const Elf64_Sym& one) { return one.st_shndx != SHN_UNDEF && names + one.st_name == symbol; };
    const auto* header = dynamic_table<std::uint32_t>(DT_GNU_HASH);
    if (header == nullptr || header[0] == 0) {
        const std::span all = dynamic_symbols();
        const auto found = std::ranges::find_if(all, is_it);
        return found == all.end() ? nullptr : &*found;
    }
    std::uint32_t hash = 5381;
    for (const char letter : symbol) hash = 33 * hash + static_cast<unsigned char>(letter);
    const std::span buckets = buckets_of(header);
    for (std::uint32_t index = buckets[hash % buckets.size()]; index >= header[1] && index != 0; ++index) {
        const Elf64_Sym& candidate = dynamic_table<Elf64_Sym>(DT_SYMTAB)[index];
        if (is_it(candidate)) return &candidate;
        if (ends_chain(header, index)) break;
    }
    return nullptr;
}

bool LoadedObject::has_go_runtime() const {
    constexpr std::string_view kTypeAndOwner("\4\0\0\0Go\0\0", 8);
    return std::ranges::any_of(headers, [&](const match::ProgramHeader& header) {
        const std::string_view notes(reinterpret_cast<const char*>(bias + header.p_vaddr), header.p_filesz);
        return header.p_type == PT_NOTE && notes.find(kTypeAndOwner) != std::string_view::npos;
    });
}

KeepLoaderError::KeepLoaderError() {
    if (const char* message = dlerror()) unread_ << message;
}

KeepLoaderError::~KeepLoaderError() {
    // A look-up that succeeds clears the error. dlerror would too, but it calls realloc, and a wrapper of that which
    // looks up the next one on its first call would free the message under it.
    [[maybe_unused]] const void* found = dlsym(RTLD_DEFAULT, unread_.view().empty() ? "malloc" : unread_.c_str());
}

void prepare_loader_queries() {
    find_object = reinterpret_cast<FindObject>(dlsym(RTLD_DEFAULT, "_dl_find_object"));
}

std::optional<LoadedObject> find_loaded(Address address) {
    if (find_object == nullptr) return search_list_or_lock(address);
    FoundObject found{};
    if (find_object(address, &found) != 0) return std::nullopt;
    // An executable with gaps is found segment by segment.
    if (found.map->l_prev == nullptr && *found.map->l_name == '\0') return executable_of(*found.map);
    // patchelf may have moved the headers to the end.
    if (std::memcmp(found.start->e_ident, ELFMAG, SELFMAG) != 0 || found.start->e_phoff >= 2 * kKiB)
        return search_list_or_lock(address);
    const auto* headers = reinterpret_cast<const match::ProgramHeader*>(address_of(found.start) + found.start->e_phoff);
    return LoadedObject{found.map->l_name, found.map->l_addr, {headers, found.start->e_phnum}};
}

std::optional<std::string_view> name_of_object_at(Address address) {
    if (FoundObject found{}; find_object != nullptr)
        return find_object(address, &found) == 0 ? std::optional<std::string_view>(found.map->l_name) : std::nullopt;
    bool is_understood = false;
    const std::optional<LoadedObject> object = search_list(address, is_understood);
    return object ? object->name : is_understood ? std::nullopt : std::optional<std::string_view>("");
}

void for_each_loaded(Callback<const LoadedObject&> each) {
    search_under_loader_lock([&](const LoadedObject& object) {
        each(object);
        return false;
    });
}

bool is_still_loaded(std::string_view name, Address bias) {
    const auto is_it = [&](const LoadedObject& object) { return object.bias == bias && object.name == name; };
    return search_under_loader_lock(is_it).has_value();
}

bool load_object(std::span<const char> image, const char* name, Address& bias) {
    const os::KeepErrno keep;
    // The loader knows an object by its path for ever, so each gets a spelling that nothing else would use.
    static constinit unsigned loaded = 0;
    const long file = os::call(SYS_memfd_create, name, MFD_CLOEXEC);
    if (file < 0) return false;
    // A debugger opens this path too, and through /proc/self it would wait on a descriptor of its own.
    std::array<char, 16> process;
    const long digits = os::call(SYS_readlinkat, AT_FDCWD, "/proc/self", process.data(), process.size());
    Text<128> path;
    path << "/proc/"
         << std::string_view(process.data(), static_cast<std::size_t>(std::clamp<long>(digits, 0, process.size())))
         << "/fd/../fd/";
    for (unsigned i = 0; i < loaded; ++i) path << "./";
    ++loaded;
    const bool is_written = os::call(SYS_write, file, image.data(), image.size()) == static_cast<long>(image.size());
    void* handle = is_written ? dlopen((path << file).c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE) : nullptr;
    os::call(SYS_close, file);
    link_map* object = nullptr;
    if (handle == nullptr || dlinfo(handle, RTLD_DI_LINKMAP, &object) != 0) return false;
    // Debuggers and backtrace printers open what they find here, and the descriptor will soon be another file.
    object->l_name = const_cast<char*>(name);
    bias = object->l_addr;
    return true;
}

void while_objects_stay(Callback<> work) {
    // A forked child would inherit the loader's lock as held, so forks are kept out by a lock that nobody else takes.
    Mutex unshared;
    const Lock no_fork(unshared);
    dl_iterate_phdr(
        [](dl_phdr_info*, std::size_t, void* argument) {
            (*static_cast<Callback<>*>(argument))();
            return 1;
        },
        &work);
}

}  // namespace memplace::loader

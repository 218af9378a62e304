#include "interposer/features/replica/unseen_writers.h"

#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <algorithm>
#include <atomic>
#include <bit>

#include "interposer/arena/page_map.h"
#include "interposer/features/replica/steer/layout.h"
#include "interposer/loader/objects.h"
#include "interposer/observe/code/module_code.h"
#include "interposer/observe/code/system_calls.h"
#include "interposer/os/file.h"
#include "interposer/os/memory.h"
#include "interposer/os/proc.h"
#include "interposer/os/process.h"
#include "interposer/support/lock.h"
#include "interposer/support/metadata.h"
#include "policy/base/hash.h"
#include "policy/match/glob.h"

namespace memplace::replica::unseen_writers {
namespace {

constexpr std::string_view kRing = "anon_inode:[io_uring]";

/// The loader's lock guards it.
struct Modules {
    std::array<std::uint64_t, 2048> examined;  ///< a hash table of their names and addresses
    bool has_shared_mpi;
    Text<63> reaches_peers;  ///< the name of the first that can write to another process
};

using Listener = void (*)(UnseenWriter, std::string_view);
constinit Listener listener = nullptr;
constinit Modules* modules = nullptr;
constinit std::atomic<std::uint32_t> signs{0};
constinit std::atomic<std::uint32_t> heard_signs{0};
constinit std::atomic<bool> expects_pins{false};

std::string_view name_of(const loader::LoadedObject& object) {
    return object.name.empty() ? "its executable" : match::base_name(object.name);
}

/// The guards stand before the parts of libc, and our own calls write to our own memory.
bool is_accounted_for(const loader::LoadedObject& object) {
    constexpr std::array<std::string_view, 5> kNames{"libc.so.", "libpthread.so.", "librt.so.", "libanl.so.",
                                                     "libmemplace"};
    const auto is_named = [&](std::string_view name) { return name_of(object).starts_with(name); };
    const auto holds = [&](Address address) { return object.extent().contains(address); };
    return std::ranges::any_of(kNames, is_named) || name_of(object).starts_with("ld-linux") ||
           holds(getauxval(AT_BASE)) || holds(getauxval(AT_SYSINFO_EHDR)) || holds(address_of(&signs));
}

bool is_new(const loader::LoadedObject& object) {
    Hash hash;
    for (const char letter : object.name) hash.add(static_cast<std::uint64_t>(letter));
    const std::uint64_t key = hash.add(object.bias).value() | 1;
    for (std::size_t step = 0; step < modules->examined.size(); ++step) {
        std::uint64_t& entry = modules->examined[(key / 2 + step) % modules->examined.size()];
        if (entry == 0 || entry == key) return std::exchange(entry, key) == 0;
    }
    return true;
}

/// Thread runtimes, allocators and unwinders make these calls themselves, and none fills a buffer of the program's.
bool is_harmless(long number) {
    constexpr long kHighestNumber = 1000;  // anything else was data that looks like code
    constexpr std::array<long, 21> kCalls{
        SYS_futex,      SYS_sched_yield,  SYS_getpid,        SYS_gettid, SYS_tgkill,     SYS_exit,
        SYS_exit_group, SYS_brk,          SYS_mmap,          SYS_munmap, SYS_mremap,     SYS_mbind,
        SYS_openat,     SYS_close,        SYS_write,         SYS_getcpu, SYS_membarrier, SYS_clock_gettime,
        SYS_nanosleep,  SYS_rt_sigreturn, SYS_rt_sigprocmask};
    return number < 0 || number > kHighestNumber || std::ranges::count(kCalls, number) != 0;
}

void examine_code(const loader::LoadedObject& object) {
    constexpr long kIoUringSetup = 425;  // older headers lack it
    bool makes_calls = false;
    code::for_each_piece_of_code(object, [&](std::span<const unsigned char> text, Bytes from) {
        if (code::sets_gs_base(text)) note(UnseenWriter::kGsSegment, name_of(object));
        code::for_each_system_call(text, from, [&](std::optional<long> number) {
            if (number == kIoUringSetup) note(UnseenWriter::kIoUring, name_of(object));
            makes_calls |= !number || !is_harmless(*number);
        });
    });
    if (makes_calls) note(UnseenWriter::kOwnSystemCalls, name_of(object));
}

void examine_symbols(const loader::LoadedObject& object) {
    const char* names = object.dynamic_table<char>(DT_STRTAB);
    const bool reaches_peers = std::ranges::any_of(object.dynamic_symbols(), [&](const Elf64_Sym& symbol) {
        const std::string_view name = symbol.st_shndx == SHN_UNDEF ? names + symbol.st_name : "";
        return name == "process_vm_writev" || name == "xpmem_make";
    });
    const bool is_python = object.find_export("Py_Initialize") != nullptr;  // from 3.14 it does so only to debug
    modules->has_shared_mpi |= !object.name.empty() && object.find_export("PMPI_Init") != nullptr;
    if (reaches_peers && !is_python && modules->reaches_peers.view().empty()) modules->reaches_peers << name_of(object);
}

/// These libraries generate only jumps: to a callback, or to their hooks and back to libc.
bool may_generate_calls(const void* caller) {
    constexpr std::array<std::string_view, 8> kStems{"libffi", "_ctypes",     "_cffi_backend", "libucm",
                                                     "libucs", "libopen-pal", "libfabric",     "libmemplace"};
    if (listener == nullptr || (signs >> static_cast<unsigned>(UnseenWriter::kGeneratedCode) & 1) != 0) return false;
    const std::optional<loader::LoadedObject> module = loader::find_loaded(address_of(caller));
    return !module ||
           std::ranges::none_of(kStems, [&](std::string_view stem) { return name_of(*module).starts_with(stem); });
}

void note_generated_code(const void* caller) {
    const std::optional<loader::LoadedObject> module = loader::find_loaded(address_of(caller));
    note(UnseenWriter::kGeneratedCode, module ? name_of(*module) : "");
}

std::optional<UnseenWriter> find_holder_of_pages() {
    if (listener == nullptr) return std::nullopt;
    // VmPin does not always count a ring's buffers.
    if (os::has_descriptor_for(kRing)) return UnseenWriter::kIoUring;
    bool has_pins = false;
    os::for_each_status([&](std::string_view key, std::uint64_t size) { has_pins |= key == "VmPin:" && size != 0; });
    return has_pins && !expects_pins ? std::optional(UnseenWriter::kPinnedPages) : std::nullopt;
}

}  // namespace

void begin(void (*on_sign)(UnseenWriter, std::string_view)) {
    code::prepare_to_find_system_calls();
    modules = metadata::create_array<Modules>(1).data();
    listener = on_sign;
    if (signs != 0) note(static_cast<UnseenWriter>(std::countr_zero(signs.load())));  // from a library's constructor
}

bool are_looked_for() {
    return listener != nullptr;
}

void note(UnseenWriter writer, std::string_view module) {
    const std::uint32_t bit = 1U << static_cast<unsigned>(writer);
    if ((heard_signs & bit) != 0) return;
    signs |= bit;
    if (listener == nullptr) return;
    listener(writer, module);
    heard_signs |= bit;
}

std::uint32_t noted() {
    return signs;
}

void expect_pinned_pages() {
    if (!expects_pins.load(std::memory_order_relaxed)) expects_pins = true;
}

bool may_hold_pages() {
    return find_holder_of_pages().has_value();
}

void look_for_held_pages() {
    if (const std::optional<UnseenWriter> writer = find_holder_of_pages()) note(*writer);
}

void before_mapping_code(int protection, int flags, const void* caller) {
    // Private zeroes must pass mprotect before they hold code.
    const bool stays_empty = (protection & PROT_WRITE) == 0 && (flags & (MAP_ANONYMOUS | MAP_SHARED)) == MAP_ANONYMOUS;
    if (!stays_empty && may_generate_calls(caller)) note_generated_code(caller);
}

void before_protecting_code(Range range, int protection, const void* caller) {
    if (range.empty() || !may_generate_calls(caller) || loader::find_loaded(range.begin)) return;
    // What stays writable, or cannot be read now, may come to hold anything.
    bool may_call = (protection & PROT_WRITE) != 0;
    range.end = round_up(range.end, os::page_size());
    for (Address page = range.begin; page < range.end && !may_call; page += os::page_size())
        may_call = !os::is_readable(page);
    if (!may_call) {
        code::for_each_system_call({static_cast<const unsigned char*>(range.data()), range.size()}, 0,
                                   [&](std::optional<long> number) { may_call |= !number || !is_harmless(*number); });
    }
    if (may_call) note_generated_code(caller);
}

void look_at_modules() {
    if (modules == nullptr) return;
    // A child that is forked while we have the loader's lock could never take it. Any lock of ours holds forks off.
    Mutex mutex;
    const Lock hold_forks_off(mutex);
    loader::for_each_loaded([](const loader::LoadedObject& object) {
        if (!is_new(object) || is_accounted_for(object)) return;
        examine_symbols(object);
        examine_code(object);
    });
    // Where MPI is a shared library, the guards see every buffer that its peers may write to.
    loader::for_each_loaded([](const loader::LoadedObject&) {
        const std::string_view module = modules->reaches_peers.view();
        if (!module.empty() && !modules->has_shared_mpi) note(UnseenWriter::kPeerProcesses, module);
    });
}

void look_at_addresses() {
    const Range reserved{steer::Layout::kEndOfLow, steer::Layout::kStartOfHigh};
    os::for_each_mapping([&](const os::Mapping& mapping) {
        const bool is_ours = arena::PageMap::extent_at(mapping.range.begin) != nullptr;
        if (mapping.range.begin < reserved.end && mapping.range.end > reserved.begin && !is_ours)
            note(UnseenWriter::kFixedAddresses);
    });
}

void look_at_process() {
    if (listener == nullptr) return;
    look_for_held_pages();
    std::array<char, 256> buffer;
    os::File("/proc/thread-self/maps", os::File::Mode::kRead).read_lines(buffer, [](std::string_view line) {
        if (line.ends_with(kRing)) note(UnseenWriter::kIoUring);
        if (line.ends_with(" /[aio] (deleted)")) note(UnseenWriter::kLinuxAio);
    });
}

}  // namespace memplace::replica::unseen_writers

// A stub jumps to its entry in memplace_guard_targets. While that is null it takes the detour, which saves the argument
// registers and asks memplace_guard where to jump.

#include "interposer/entry/guards/guards.h"

#include <dlfcn.h>
#include <sys/syscall.h>

#include <tuple>

#include "interposer/entry/guards/effects.h"
#include "interposer/entry/guards/libc_calls.h"
#include "interposer/entry/guards/sharing_calls.h"
#include "interposer/os/exports.h"
#include "interposer/os/file.h"
#include "interposer/os/loader.h"
#include "interposer/os/message.h"
#include "interposer/replica/replicas.h"
#include "interposer/runtime/program_calls.h"
#include "interposer/runtime/threads.h"

#ifdef __x86_64__
#include "interposer/entry/guards/stubs_x86_64.h"
#else
#include "interposer/entry/guards/stubs_aarch64.h"
#endif

#define MEMPLACE_FUNCTION(name, body) ".type " name ", %function\n" name ":\n" body ".size " name ", . - " name "\n"
#define MEMPLACE_STUB(name, ...) "guard_export " #name "\n"

// MPI libraries patch the code of whichever madvise dlsym gives them, to hear when pages go. That must be libc's, which
// its malloc calls directly. So ours has only a hidden version, which a linked call binds to and dlsym passes over.
// clang-format off
asm(".macro guard_stub name\n"
    ".balign 32\n"
    ".globl \\name\n"
    MEMPLACE_FUNCTION("\\name", MEMPLACE_STUB_BODY)
    ".set .Lguard, .Lguard + 1\n"
    ".endm\n"
    ".macro guard_export name\n"
    ".ifc \\name,madvise\n"
    "guard_stub memplace_madvise\n"
    ".symver memplace_madvise, madvise@" MEMPLACE_FIRST_LIBC_VERSION "\n"
    ".else\n"
    "guard_stub \\name\n"
    ".endif\n"
    ".endm\n"
    ".pushsection .text\n"
    ".set .Lguard, 0\n"
    ".balign 32\n"
    ".globl memplace_guard_stubs\n"
    ".hidden memplace_guard_stubs\n"
    "memplace_guard_stubs:\n"
    ".cfi_startproc\n"
    MEMPLACE_LIBC_CALLS(MEMPLACE_STUB)
    MEMPLACE_SHARING_CALLS(MEMPLACE_STUB)
    MEMPLACE_FUNCTION("memplace_guard_detour", MEMPLACE_DETOUR_BODY)
    ".cfi_endproc\n"
    ".popsection\n");
// clang-format on

namespace memplace::entry {
namespace {

using namespace effects;  // NOLINT(google-build-using-namespace): the list names them bare

constexpr Bytes kStubSize = 32;
constexpr std::int8_t kNone = -1;
/// As the loader exits when it cannot bind a call.
constexpr int kExitUndefinedSymbol = 127;

constexpr long kUnheard = -1;
/// Of `syscall`, whose first argument is the number.
constexpr long kAnySystemCall = -2;

struct LibcCall {
    const char* name;
    Effect effect;
    long system_call = kUnheard;
};
#define MEMPLACE_DESCRIBE(name, ...) LibcCall{#name, __VA_ARGS__},
constexpr auto kLibcCalls = std::to_array({MEMPLACE_LIBC_CALLS(MEMPLACE_DESCRIBE)});

/// Without pointers, so that the loader has nothing to do for so many.
struct SharingCall {
    char name[38];
    std::int8_t receives;
    std::int8_t sends;
};
#define MEMPLACE_DESCRIBE_SHARING(name, receives, sends) SharingCall{#name, receives, sends},
constexpr auto kSharingCalls = std::to_array({MEMPLACE_SHARING_CALLS(MEMPLACE_DESCRIBE_SHARING)});

constexpr std::size_t kGuards = kLibcCalls.size() + kSharingCalls.size();
using Definitions = std::array<std::atomic<void*>, kGuards>;

constinit Definitions definitions{};
constinit std::atomic<bool> guards_are_idle{false};
/// A network card keeps the pages of a buffer that it has once sent from, and would go on sending those.
constinit bool sends_pin = false;

}  // namespace

extern "C" {
[[gnu::visibility("hidden")]] extern const char memplace_guard_stubs[];
[[gnu::used]] constinit Definitions memplace_guard_targets{};
/// Returns where to jump; or null if it has made the call, whose result is then the first argument.
[[gnu::used]] void* memplace_guard(std::size_t index, Arguments& arguments, const void* caller);
}

namespace {

/// Before glibc 2.36 dlsym gives a function's oldest version. Of ours, only lio_listio's differ.
void* find_next(const char* name) {
    void* definition =
        std::string_view(name).starts_with("lio_listio") ? dlvsym(RTLD_NEXT, name, "GLIBC_2.4") : nullptr;
    return definition != nullptr ? definition : dlsym(RTLD_NEXT, name);
}

/// The library may be one that only the caller's own dlopen has loaded.
void* find_late(const char* name, const void* caller) {
    const os::KeepErrno keep;
    const runtime::Busy busy;
    const os::KeepLoaderError keep_message;
    void* definition = find_next(name);
    if (definition == nullptr) definition = os::find_in_any_scope(name, caller);
    if (definition != nullptr) return definition;
    os::say("the program calls ", name, ", which none of its libraries defines");
    os::exit_now(kExitUndefinedSymbol);
}

void tell_runtime(long system_call, const Arguments& a) {
    if (system_call != kAnySystemCall) return runtime::before_program_call(system_call, a[0], a[1], a[2]);
    runtime::before_program_call(static_cast<long>(a[0]), a[1], a[2], a[3]);
}

void pin_shared(const SharingCall& call, const Arguments& arguments, const ForeignWrites& writes) {
    if (call.receives != kNone) writes.pin_block(arguments[static_cast<std::size_t>(call.receives)]);
    if (call.sends != kNone && sends_pin) writes.pin_block(arguments[static_cast<std::size_t>(call.sends)]);
}

}  // namespace

void* memplace_guard(std::size_t index, Arguments& arguments, const void* caller) {
    const bool is_libc = index < kLibcCalls.size();
    void* definition = definitions[index].load(std::memory_order_relaxed);
    if (definition == nullptr) {
        definition =
            find_late(is_libc ? kLibcCalls[index].name : kSharingCalls[index - kLibcCalls.size()].name, caller);
        definitions[index] = definition;
    }
    const bool is_heard = is_libc && kLibcCalls[index].system_call != kUnheard;
    if (is_heard) tell_runtime(kLibcCalls[index].system_call, arguments);
    if (guards_are_idle) return is_heard ? definition : memplace_guard_targets[index] = definition;

    ForeignWrites writes;
    is_libc ? kLibcCalls[index].effect(arguments, writes)
            : pin_shared(kSharingCalls[index - kLibcCalls.size()], arguments, writes);
    if (!writes.holds_any()) return definition;
    using Word = std::uintptr_t;
    arguments[0] = std::apply(reinterpret_cast<Word (*)(Word, Word, Word, Word, Word, Word)>(definition), arguments);
    return nullptr;
}

void prepare_guards() {
    guards_are_idle = replica::Replicas::instance() == nullptr;
    const os::KeepLoaderError keep_message;
    // Now, since a signal handler may be the first to call one.
    for (std::size_t index = 0; index < kLibcCalls.size(); ++index) {
        definitions[index] = find_next(kLibcCalls[index].name);
        if (guards_are_idle && kLibcCalls[index].system_call == kUnheard)
            memplace_guard_targets[index] = definitions[index].load();
    }
    // A program may look a function up to learn whether it has the library.
    os::withdraw_exports_if([&](Address definition, bool& withdraw) {
        const std::size_t index = (definition - address_of(memplace_guard_stubs)) / kStubSize;
        withdraw = index < kLibcCalls.size() ? definitions[index] == nullptr : index < kGuards && guards_are_idle;
    });
    constexpr std::array kNetworkDevices{"/dev/infiniband", "/dev/cxi0", "/dev/hfi1_0", "/dev/xpmem", "/dev/knem"};
    sends_pin = !guards_are_idle && std::ranges::any_of(kNetworkDevices, os::exists);
}

void forget_late_definitions() {
    for (std::size_t index = kLibcCalls.size(); index < kGuards; ++index) {
        void* definition = definitions[index].load(std::memory_order_relaxed);
        if (definition != nullptr && !os::find_loaded(address_of(definition)))
            definitions[index] = memplace_guard_targets[index] = nullptr;
    }
}

}  // namespace memplace::entry

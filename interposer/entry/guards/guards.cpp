// A stub jumps to its entry in memplace_guard_targets. While that is null it takes the detour, which saves the argument
// registers and asks memplace_guard where to jump.

#include "interposer/entry/guards/guards.h"

#include <dlfcn.h>
#include <sys/syscall.h>

#include <cerrno>
#include <optional>

#include "interposer/entry/guards/datatypes.h"
#include "interposer/entry/guards/effects.h"
#include "interposer/entry/guards/libc_calls.h"
#include "interposer/entry/guards/requests.h"
#include "interposer/entry/guards/sharing_calls.h"
#include "interposer/features/replica/mapped_files.h"
#include "interposer/features/replica/replicas.h"
#include "interposer/loader/exports.h"
#include "interposer/loader/objects.h"
#include "interposer/os/file.h"
#include "interposer/os/message.h"
#include "interposer/runtime/program_calls.h"
#include "interposer/runtime/threads.h"

#ifdef __x86_64__
#include "interposer/arch/x86_64/entry/stubs.h"
#else
#include "interposer/arch/aarch64/entry/stubs.h"
#endif

#define MEMPLACE_FUNCTION(name, body) ".type " name ", %function\n" name ":\n" body ".size " name ", . - " name "\n"
#define MEMPLACE_STUB(name, ...) "guard_export " #name "\n"
#define MEMPLACE_VERSIONED_STUB(name, at, version, ...) "guard_version \"" #name at version "\"\n"

// MPI libraries patch the code of whichever madvise dlsym gives them, to hear when pages go. That must be libc's, which
// its malloc calls directly. So ours has only a hidden version, which a linked call binds to and dlsym passes over.
// clang-format off
asm(".macro guard_stub name\n"
    ".balign 32\n"
    ".globl \\name\n"
    MEMPLACE_FUNCTION("\\name", MEMPLACE_STUB_BODY)
    ".set .Lguard, .Lguard + 1\n"
    ".endm\n"
    ".macro guard_version name\n"
    "guard_stub memplace_versioned_\\@\n"
    ".symver memplace_versioned_\\@, \\name\n"
    ".endm\n"
    ".macro guard_export name\n"
    ".ifc \\name,madvise\n"
    MEMPLACE_VERSIONED_STUB(madvise, "@", MEMPLACE_LIBC_SINCE("2.2.5"))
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
    MEMPLACE_VERSIONED_LIBC_CALLS(MEMPLACE_VERSIONED_STUB)
    MEMPLACE_OTHER_LIBRARY_CALLS(MEMPLACE_STUB)
    MEMPLACE_VERSIONED_OTHER_LIBRARY_CALLS(MEMPLACE_VERSIONED_STUB)
    MEMPLACE_SHARING_CALLS(MEMPLACE_STUB)
    MEMPLACE_FUNCTION("memplace_guard_detour", MEMPLACE_DETOUR_BODY)
    ".cfi_endproc\n"
    ".popsection\n");
// clang-format on

namespace memplace::entry {
namespace {

using namespace effects;  // NOLINT(google-build-using-namespace): the list names them bare
using Word = std::uintptr_t;

constexpr Bytes kStubSize = 32;
constexpr std::int8_t kNone = -1;
// How a transfer ends, if not with a request: see sharing_calls.h.
constexpr std::int8_t kOnReturn = -1;
constexpr std::int8_t kUnseen = -2;
constexpr std::int8_t kCompletesOne = -3;
constexpr std::int8_t kCompletesSome = -4;
/// As the loader exits when it cannot bind a call.
constexpr int kExitUndefinedSymbol = 127;

constexpr long kUnheard = -1;
/// Of `syscall`, whose first argument is the number.
constexpr long kAnySystemCall = -2;

struct Call {
    const char* name;
    const char* version;  ///< or null
    Effect effect;
    long system_call = kUnheard;
    bool opens_file = false;
};
#define MEMPLACE_DESCRIBE(name, ...) Call{#name, nullptr, __VA_ARGS__},
#define MEMPLACE_DESCRIBE_VERSIONED(name, at, version, ...) Call{#name, version, __VA_ARGS__},
// clang-format off
constexpr auto kLibcCalls = std::to_array({
    MEMPLACE_LIBC_CALLS(MEMPLACE_DESCRIBE) MEMPLACE_VERSIONED_LIBC_CALLS(MEMPLACE_DESCRIBE_VERSIONED)});
constexpr auto kOtherLibraryCalls = std::to_array({
    MEMPLACE_OTHER_LIBRARY_CALLS(MEMPLACE_DESCRIBE) MEMPLACE_VERSIONED_OTHER_LIBRARY_CALLS(MEMPLACE_DESCRIBE_VERSIONED)});
// clang-format on

/// Without pointers, so that the loader has nothing to do for so many.
struct SharingCall {
    char name[37];
    std::int8_t receives;
    std::int8_t sends;
    std::int8_t end;
};
#define MEMPLACE_DESCRIBE_SHARING(name, ...) SharingCall{#name, __VA_ARGS__},
constexpr auto kSharingCalls = std::to_array({MEMPLACE_SHARING_CALLS(MEMPLACE_DESCRIBE_SHARING)});

constexpr std::size_t kFirstSharing = kLibcCalls.size() + kOtherLibraryCalls.size();
constexpr std::size_t kGuards = kFirstSharing + kSharingCalls.size();
using Definitions = std::array<std::atomic<void*>, kGuards>;

constinit Definitions definitions{};
constinit std::atomic<bool> guards_are_idle{false};
/// A network card keeps the pages of a buffer that it has once sent from, and would go on sending those.
constinit bool sends_pin = false;

}  // namespace

extern "C" {
[[gnu::visibility("hidden")]] extern const char memplace_guard_stubs[];
[[gnu::used]] constinit Definitions memplace_guard_targets{};
/// Returns where to jump; or null if it has made the call, whose result is then in the first register.
[[gnu::used]] void* memplace_guard(std::size_t index, Word* registers, const void* caller, const Word* stack);
}

namespace {

Call call_at(std::size_t index) {
    if (index >= kFirstSharing) return {kSharingCalls[index - kFirstSharing].name, nullptr, nothing};
    return index < kLibcCalls.size() ? kLibcCalls[index] : kOtherLibraryCalls[index - kLibcCalls.size()];
}

/// Whether a guard has work in a process that replicates nothing. A profile records the signs that some of them see.
bool is_always_needed(const Call& call) {
    constexpr std::array<Effect, 5> kSeeSigns{controls_device, makes_timer, loads, loads_apart, sets_segment};
    return call.system_call != kUnheard ||
           (unseen_writers::are_looked_for() && std::ranges::count(kSeeSigns, call.effect) != 0);
}

void tell_runtime(long system_call, const Arguments& a) {
    if (system_call != kAnySystemCall) return runtime::before_program_call(system_call, a[0], a[1], a[2]);
    runtime::before_program_call(static_cast<long>(a[0]), a[1], a[2], a[3]);
}

Word make_call(void* definition, const Arguments& a) {
    using Function = Word (*)(Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word);
    Word result = 0;
    ForeignWrites::within_mpi([&] {
        result = reinterpret_cast<Function>(definition)(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9],
                                                        a[10], a[11]);
    });
    return result;
}

/// Returns the result, if it has had to make the call itself.
std::optional<Word> guard_transfer(const SharingCall& call, void* definition, const Arguments& a) {
    if (call.end == kCompletesOne || call.end == kCompletesSome) {
        const requests::Completion completion(call.end == kCompletesOne ? a[0] : a[1],
                                              call.end == kCompletesOne ? Bytes{1} : count_in(a[0]));
        return completion.concerns_any() ? std::optional(make_call(definition, a)) : std::nullopt;
    }
    ForeignWrites writes;
    if (call.end != kUnseen) writes.borrow_instead_of_pinning();
    for (const std::int8_t buffer : {call.receives, sends_pin ? call.sends : kNone}) {
        if (buffer == kNone) continue;
        writes.pin_block(a[static_cast<std::size_t>(buffer)]);
        datatypes::pin_reach(a, static_cast<std::size_t>(buffer), writes);
    }
    if (!writes.holds_any()) return std::nullopt;
    const Word result = make_call(definition, a);
    if (static_cast<int>(result) != 0) {
        writes.take_borrowed().pin_and_give_back();  // nobody knows what has become of the transfer
    } else if (call.end != kOnReturn) {
        requests::begin(a[static_cast<std::size_t>(call.end)], writes, a.caller());
    }
    return result;
}

/// A writer that asks not to block is refused while a lease is being broken. Without our lease it would succeed.
int open_past_our_leases(void* definition, const Arguments& a) {
    const auto open = [&] {
        return reinterpret_cast<int (*)(Word, Word, Word, Word)>(definition)(a[0], a[1], a[2], a[3]);
    };
    const int error_before = errno;
    if (const int descriptor = open(); descriptor >= 0 || errno != EWOULDBLOCK) return descriptor;
    replica::await_broken_leases();
    errno = error_before;
    return open();
}

/// A program may take a function from libc's own handle, as Python's ctypes and Julia's ccall do, and UCX up to 1.12
/// takes sigaction from behind itself. Those look-ups then give ours.
void redirect_libc() {
    constexpr std::array kSignalCalls{"sigaction", "signal",  "sigprocmask", "pthread_sigmask",
                                      "ppoll",     "pselect", "epoll_pwait", "sigaltstack"};
    const loader::LoadedObject libc = loader::loaded_libc();
    std::array<loader::Redirection, kLibcCalls.size() + kSignalCalls.size()> redirections{};
    std::size_t count = 0;
    // Ours must go straight on to libc, or a wrapper in between would be led back to us.
    const auto add = [&](const void* next, Address ours) {
        if (libc.extent().contains(address_of(next))) redirections[count++] = {address_of(next), ours};
    };
    for (std::size_t index = 0; index < kLibcCalls.size(); ++index) {
        // MPI's hooks must find libc's own code.
        if (kLibcCalls[index].system_call != SYS_madvise)
            add(definitions[index], address_of(memplace_guard_stubs) + index * kStubSize);
    }
    const loader::LoadedObject own =
        loader::find_loaded(address_of(memplace_guard_stubs)).value_or(loader::LoadedObject{});
    loader::for_each_export(own, [&](std::string_view name, Address ours) {
        if (const auto* call = std::ranges::find(kSignalCalls, name); call != kSignalCalls.end())
            add(dlsym(RTLD_NEXT, *call), ours);
    });
    loader::redirect_exports(libc, std::span(redirections).first(count));
}

}  // namespace

/// The library may be one that only the caller's own dlopen has loaded.
void* find_definition(const char* name, const char* version, const void* caller) {
    const os::KeepErrno keep;
    const runtime::Busy busy;
    const loader::KeepLoaderError keep_message;
    void* definition = loader::find_in(RTLD_NEXT, name, version);
    return definition != nullptr ? definition : loader::find_in_any_scope(name, caller, version);
}

void* memplace_guard(std::size_t index, Word* registers, const void* caller, const Word* stack) {
    const Arguments a({registers, MEMPLACE_ARGUMENT_REGISTERS}, stack, caller);
    const Call call = call_at(index);
    void* definition = definitions[index].load(std::memory_order_relaxed);
    if (definition == nullptr) definitions[index] = definition = find_definition(call.name, call.version, caller);
    if (definition == nullptr) {
        os::say("the program calls ", call.name, ", which none of its libraries defines");
        os::exit_now(kExitUndefinedSymbol);
    }
    if (call.system_call != kUnheard) tell_runtime(call.system_call, a);
    if (guards_are_idle && !is_always_needed(call)) return memplace_guard_targets[index] = definition;
    if (guards_are_idle && !unseen_writers::are_looked_for()) return definition;

    if (index >= kFirstSharing) {
        const std::optional<Word> result = guard_transfer(kSharingCalls[index - kFirstSharing], definition, a);
        registers[0] = result.value_or(registers[0]);
        return result ? nullptr : definition;
    }
    if (call.opens_file) {
        registers[0] = static_cast<Word>(open_past_our_leases(definition, a));
        return nullptr;
    }
    ForeignWrites writes;
    call.effect(a, writes);
    if (!writes.holds_any()) return definition;
    registers[0] = reinterpret_cast<Word (*)(Word, Word, Word, Word, Word, Word, Word)>(definition)(
        a[0], a[1], a[2], a[3], a[4], a[5], a[6]);
    return nullptr;
}

void prepare_guards() {
    guards_are_idle = replica::Replicas::instance() == nullptr;
    const loader::KeepLoaderError keep_message;
    // Now, since a signal handler may be the first to call one.
    for (std::size_t index = 0; const Call& call : kLibcCalls) {
        void* definition = definitions[index] = loader::find_in(RTLD_NEXT, call.name, call.version);
        if (guards_are_idle && !is_always_needed(call)) memplace_guard_targets[index] = definition;
        ++index;
    }
    // A program may look a function up to learn whether it has the library.
    loader::withdraw_exports_if([&](Address definition, bool& withdraw) {
        const std::size_t index = (definition - address_of(memplace_guard_stubs)) / kStubSize;
        withdraw = index < kLibcCalls.size() ? definitions[index] == nullptr : index < kGuards && guards_are_idle;
    });
    if (!guards_are_idle) redirect_libc();
    constexpr std::array kNetworkDevices{"/dev/infiniband", "/dev/cxi0", "/dev/hfi1_0", "/dev/xpmem", "/dev/knem"};
    sends_pin = !guards_are_idle && std::ranges::any_of(kNetworkDevices, os::exists);
}

void forget_late_definitions() {
    datatypes::forget_library();
    requests::forget_library();
    for (std::size_t index = kLibcCalls.size(); index < kGuards; ++index) {
        void* definition = definitions[index].load(std::memory_order_relaxed);
        if (definition != nullptr && !loader::find_loaded(address_of(definition)))
            definitions[index] = memplace_guard_targets[index] = nullptr;
    }
}

}  // namespace memplace::entry

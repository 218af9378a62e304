// Makes the preload's system calls fail. The linker puts it between the os layer and libc in libmemplace-faulty.so,
// which only tests use.
//
// FAULT="CALL FIRST LAST ERROR" fails the FIRST to LAST calls with that number, counted from 1 in each process.
// FAULT_LOG names a file that gets the number of each call that was failed, or without FAULT of every call, up to 200
// of a kind.

#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdarg>

#include "interposer/os/text.h"
#include "policy/base/fields.h"
#include "policy/plan/environment.h"

extern "C" long __real_syscall(long number, ...);

namespace memplace::os {
namespace {

constexpr std::uint64_t kMostLogged = 200;
constinit std::array<std::atomic<std::uint64_t>, 1024> calls_made;

void log_call(long number) {
    const KeepErrno keep;
    const char* path = plan::Environment(environ).get("FAULT_LOG").data();
    const long file = __real_syscall(SYS_openat, AT_FDCWD, path, O_WRONLY | O_APPEND | O_CLOEXEC);
    const Text<24> line = Text<24>() << number << '\n';
    __real_syscall(SYS_write, file, line.c_str(), line.view().size());
    __real_syscall(SYS_close, file);
}

bool is_to_fail(long number) {
    std::string_view fault = plan::Environment(environ).get("FAULT");
    const std::uint64_t count = ++calls_made[static_cast<std::size_t>(number)];
    if (fault.empty() && count <= kMostLogged) log_call(number);
    const auto next = [&] { return number_in(next_field(fault, ' ')); };
    if (fault.empty() || next() != static_cast<std::uint64_t>(number)) return false;
    const std::uint64_t first = next();
    if (count < first || count > next()) return false;
    if (count == first) log_call(number);
    errno = static_cast<int>(next());
    return true;
}

}  // namespace

extern "C" {

long __wrap_syscall(long number, ...) {
    std::array<long, 6> words{};
    va_list arguments;
    va_start(arguments, number);
    for (long& word : words) word = va_arg(arguments, long);
    va_end(arguments);
    const bool fails = is_to_fail(number);
    if (fails && number != SYS_close) return -1;  // Linux frees the descriptor even when close fails
    const long result = __real_syscall(number, words[0], words[1], words[2], words[3], words[4], words[5]);
    return fails ? -1 : result;
}

// The calls that the os layer makes through libc's own functions.
int __real_clone(int (*body)(void*), void* stack, int flags, void* argument, ...);
int __wrap_clone(int (*body)(void*), void* stack, int flags, void* argument, ...) {
    return is_to_fail(SYS_clone) ? -1 : __real_clone(body, stack, flags, argument);
}

int __real_munmap(void* address, std::size_t size);
int __wrap_munmap(void* address, std::size_t size) {
    return is_to_fail(SYS_munmap) ? -1 : __real_munmap(address, size);
}

int __real_madvise(void* address, std::size_t size, int advice);
int __wrap_madvise(void* address, std::size_t size, int advice) {
    return is_to_fail(SYS_madvise) ? -1 : __real_madvise(address, size, advice);
}

// os::start_thread, whose system call is made deep inside libc.
bool __real__ZN8memplace2os12start_threadEPFPvS1_ES1_(void* (*body)(void*), void* argument);
bool __wrap__ZN8memplace2os12start_threadEPFPvS1_ES1_(void* (*body)(void*), void* argument) {
    return !is_to_fail(SYS_clone3) && __real__ZN8memplace2os12start_threadEPFPvS1_ES1_(body, argument);
}
}

}  // namespace memplace::os

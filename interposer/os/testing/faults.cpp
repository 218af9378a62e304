// Makes the preload's system calls fail. The linker puts it between the os layer and the kernel in
// libmemplace-faulty.so, which only tests use.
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

#include "interposer/base/text.h"
#include "interposer/os/error.h"
#include "policy/base/fields.h"
#include "policy/plan/environment.h"

extern "C" long __real_memplace_system_call(long number, long first = 0, long second = 0, long third = 0,
                                            long fourth = 0, long fifth = 0, long sixth = 0);

namespace memplace::os {
namespace {

constexpr std::uint64_t kMostLogged = 200;
constinit std::array<std::atomic<std::uint64_t>, 1024> calls_made;

void log_call(long number) {
    const auto path = reinterpret_cast<long>(plan::Environment(environ).get("FAULT_LOG").data());
    const long file = __real_memplace_system_call(SYS_openat, AT_FDCWD, path, O_WRONLY | O_APPEND | O_CLOEXEC);
    const Text<24> line = Text<24>() << number << '\n';
    __real_memplace_system_call(SYS_write, file, reinterpret_cast<long>(line.c_str()), std::ssize(line.view()));
    __real_memplace_system_call(SYS_close, file);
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

long __wrap_memplace_system_call(long number, long first, long second, long third, long fourth, long fifth,
                                 long sixth) {
    const KeepErrno keep;
    const bool fails = is_to_fail(number);
    if (fails && number != SYS_close) return -errno;  // Linux frees the descriptor even when close fails
    const long result = __real_memplace_system_call(number, first, second, third, fourth, fifth, sixth);
    return fails ? -errno : result;
}

// The calls that the os layer makes through libc's own functions.
int __real_clone(int (*body)(void*), void* stack, int flags, void* argument, ...);
int __wrap_clone(int (*body)(void*), void* stack, int flags, void* argument, ...) {
    std::array<void*, 3> rest{};
    va_list arguments;
    va_start(arguments, argument);
    for (void*& word : rest) word = va_arg(arguments, void*);
    va_end(arguments);
    return is_to_fail(SYS_clone) ? -1 : __real_clone(body, stack, flags, argument, rest[0], rest[1], rest[2]);
}

int __real_munmap(void* address, std::size_t size);
int __wrap_munmap(void* address, std::size_t size) {
    return is_to_fail(SYS_munmap) ? -1 : __real_munmap(address, size);
}

int __real_madvise(void* address, std::size_t size, int advice);
int __wrap_madvise(void* address, std::size_t size, int advice) {
    return is_to_fail(SYS_madvise) ? -1 : __real_madvise(address, size, advice);
}

// helper_threads::start, whose system call is made deep inside libc.
bool __real__ZN8memplace14helper_threads5startEPFPvS1_ES1_(void* (*body)(void*), void* argument);
bool __wrap__ZN8memplace14helper_threads5startEPFPvS1_ES1_(void* (*body)(void*), void* argument) {
    return !is_to_fail(SYS_clone3) && __real__ZN8memplace14helper_threads5startEPFPvS1_ES1_(body, argument);
}
}

}  // namespace memplace::os

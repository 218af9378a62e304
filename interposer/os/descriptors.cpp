#include "interposer/os/descriptors.h"

#include <sched.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "interposer/os/file.h"
#include "interposer/os/proc.h"
#include "interposer/os/syscall.h"
#include "policy/base/fields.h"

namespace memplace::os {

Error take_own_descriptors() {
    constexpr long kCloseRange = 436;  // older headers lack these two
    constexpr unsigned kCloseRangeUnshare = 2;
    if (call(kCloseRange, 0, ~0U, kCloseRangeUnshare) == 0) return 0;
    if (const Error error = error_of(call(SYS_unshare, CLONE_FILES))) return error;
    std::uint64_t slots = 0;
    for_each_status([&](std::string_view key, std::uint64_t number) {
        if (key == "FDSize:") slots = number;
    });
    for (std::uint64_t number = slots != 0 ? slots : most_descriptors(); number-- > 0;)
        memplace_system_call(SYS_close, static_cast<long>(number));
    return 0;
}

std::uint64_t most_descriptors() {
    rlimit limit{};
    call(SYS_prlimit64, 0, RLIMIT_NOFILE, 0, &limit);
    return limit.rlim_cur;
}

Name Name::take(std::string_view name) {
    Name taken(call(SYS_socket, AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));  // it never listens, so nobody can connect
    if (!taken) return taken;
    sockaddr_un address{.sun_family = AF_UNIX};
    const std::size_t length = std::min(name.size(), sizeof address.sun_path - 1);
    std::copy_n(name.begin(), length, address.sun_path + 1);
    const long result = call(SYS_bind, taken.number(), &address, offsetof(sockaddr_un, sun_path) + 1 + length);
    return result < 0 ? Name(result) : std::move(taken);
}

void Name::for_each(std::string_view prefix, Callback<std::string_view> each) {
    // 0000000000000000: 00000002 00000000 00000000 0001 01 48213 @name
    std::array<char, 4 * kKiB> buffer;
    File("/proc/thread-self/net/unix", File::Mode::kRead).read_lines(buffer, [&](std::string_view line) {
        next_field(line, '@');
        if (!line.starts_with(prefix)) return;
        line.remove_prefix(prefix.size());
        each(line);
    });
}

}  // namespace memplace::os

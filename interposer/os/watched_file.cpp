#include "interposer/os/watched_file.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "interposer/base/text.h"
#include "interposer/os/file.h"
#include "interposer/os/process.h"
#include "policy/base/fields.h"

namespace memplace::os {

FileVersion version_of(long descriptor) {
    struct stat status{};
    call(SYS_fstat, descriptor, &status);
    const auto seconds = static_cast<std::uint64_t>(status.st_mtim.tv_sec);
    return {status.st_dev, status.st_ino, static_cast<std::uint64_t>(status.st_size),
            seconds * kSecond + static_cast<std::uint64_t>(status.st_mtim.tv_nsec)};
}

// The name may stand for a pipe or a terminal by now.
WatchedFile::WatchedFile(const char* path)
    : Descriptor(call(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)) {}

WatchedFile::Lease WatchedFile::take_lease() const {
    // Without an owner, the signal that announces a writer would go to the program.
    const f_owner_ex this_thread{F_OWNER_TID, thread_id()};
    if (call(SYS_fcntl, number(), F_SETOWN_EX, &this_thread) != 0) return Lease::kNotOffered;
    const Error error = error_of(call(SYS_fcntl, number(), F_SETLEASE, F_RDLCK));
    if (error == 0) return Lease::kTaken;
    // NFS gives the same answer whenever its server has not delegated the file.
    struct statfs system{};
    call(SYS_fstatfs, number(), &system);
    return error == EAGAIN && system.f_type != NFS_SUPER_MAGIC ? Lease::kHasWriter : Lease::kNotOffered;
}

bool WatchedFile::has_lease() const {
    return call(SYS_fcntl, number(), F_GETLEASE) == F_RDLCK;
}

bool WatchedFile::may_be_written() const {
    Text<64> path;
    path << "/proc/thread-self/fd/" << number();
    const Error error = error_of(call(SYS_faccessat, AT_FDCWD, path.c_str(), W_OK));
    const bool is_refused = error == EACCES || error == EROFS || error == EPERM;
    return !is_refused && (status().st_mode & (S_IWUSR | S_IWGRP | S_IWOTH)) != 0;  // root is never refused
}

Range WatchedFile::map(Address hint, Bytes size, Bytes offset, bool is_private) const {
    return range_of(call(SYS_mmap, hint, size, PROT_READ, is_private ? MAP_PRIVATE : MAP_SHARED, number(), offset),
                    size);
}

void for_each_breaking_lease(Callback<pid_t> each) {
    // 3: LEASE  BREAKING  UNLCK 1234 fe:00:5678 0 EOF
    constexpr std::string_view kBreaking = "LEASE  BREAKING  UNLCK ";
    std::array<char, 4 * kKiB> buffer;
    File("/proc/locks", File::Mode::kRead).read_lines(buffer, [&](std::string_view line) {
        if (const std::size_t at = line.find(kBreaking); at != std::string_view::npos) {
            line.remove_prefix(at + kBreaking.size());
            each(static_cast<pid_t>(number_in(line)));
        }
    });
}

}  // namespace memplace::os

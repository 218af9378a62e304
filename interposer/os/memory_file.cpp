#include "interposer/os/memory_file.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <array>
#include <cstddef>

#include "interposer/os/file.h"
#include "interposer/os/memory.h"
#include "interposer/os/proc.h"
#include "interposer/os/syscall.h"
#include "policy/base/fields.h"

namespace memplace::os {
namespace {

// Older headers lack these.
constexpr long kCloseRange = 436;
constexpr unsigned kCloseRangeUnshare = 2;
constexpr unsigned kNeverExecutable = 8;

constexpr int kSeals = F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK;

struct stat status_of(long descriptor) {
    struct stat status{};
    call(SYS_fstat, descriptor, &status);
    return status;
}

}  // namespace

Error take_own_descriptors() {
    if (call(kCloseRange, 0, ~0U, kCloseRangeUnshare) == 0) return 0;
    if (const Error error = error_of(call(SYS_unshare, CLONE_FILES))) return error;
    std::uint64_t slots = 0;
    for_each_status([&](std::string_view key, std::uint64_t number) {
        if (key == "FDSize:") slots = number;
    });
    const KeepErrno keep;
    for (std::uint64_t number = slots != 0 ? slots : most_descriptors(); number-- > 0;)
        memplace_system_call(SYS_close, static_cast<long>(number));
    return 0;
}

std::uint64_t most_descriptors() {
    rlimit limit{};
    call(SYS_prlimit64, 0, RLIMIT_NOFILE, 0, &limit);
    return limit.rlim_cur;
}

uid_t user_id() {
    return static_cast<uid_t>(call(SYS_geteuid));
}

Descriptor::~Descriptor() {
    const KeepErrno keep;
    if (number_ >= 0) memplace_system_call(SYS_close, number_);
}

MemoryFile MemoryFile::create(const char* name, Bytes size) {
    constexpr unsigned kFlags = MFD_CLOEXEC | MFD_ALLOW_SEALING;
    MemoryFile file(call(SYS_memfd_create, name, kFlags | kNeverExecutable));
    if (file.error() == EINVAL) file = MemoryFile(call(SYS_memfd_create, name, kFlags));  // before Linux 6.3
    if (!file) return file;
    long result = call(SYS_fchmod, file.number(), S_IRUSR);
    if (result == 0) result = call(SYS_ftruncate, file.number(), size);
    return result < 0 ? MemoryFile(result) : std::move(file);
}

MemoryFile MemoryFile::open(Holder holder, long number, const char* name) {
    // The number may stand for a device or a pipe by now, which even opening could disturb. O_PATH opens nothing.
    Text<255> path;
    path << "/proc/" << holder.process << "/task/" << holder.thread << "/fd/" << number;
    MemoryFile handle(call(SYS_openat, AT_FDCWD, path.c_str(), O_PATH | O_CLOEXEC));
    if (!handle) return handle;
    path.truncate(0);
    path << "/proc/thread-self/fd/" << handle.number();
    std::array<char, 255> target;
    const long length = std::max(call(SYS_readlinkat, AT_FDCWD, path.c_str(), target.data(), target.size()), 0L);
    const struct stat status = status_of(handle.number());
    const bool is_ours = S_ISREG(status.st_mode) && status.st_nlink == 0 && status.st_uid == user_id() &&
                         std::string_view(target.data(), static_cast<std::size_t>(length)) ==
                             (Text<255>() << "/memfd:" << name << " (deleted)").view();
    return MemoryFile(is_ours ? call(SYS_openat, AT_FDCWD, path.c_str(), O_RDONLY | O_CLOEXEC) : -EACCES);
}

Bytes MemoryFile::size() const {
    return static_cast<Bytes>(status_of(number()).st_size);
}

std::uint64_t MemoryFile::inode() const {
    return status_of(number()).st_ino;
}

Bytes MemoryFile::read_at(Bytes offset, void* into, Bytes size) const {
    return static_cast<Bytes>(std::max(call(SYS_pread64, number(), into, size, offset), 0L));
}

Error MemoryFile::write_at(Bytes offset, const void* from, Bytes size) const {
    for (Bytes done = 0; done < size;) {
        const long written = call(SYS_pwrite64, number(), address_of(from) + done, size - done, offset + done);
        if (written <= 0) return written == 0 ? EIO : error_of(written);
        done += static_cast<Bytes>(written);
    }
    return 0;
}

Error MemoryFile::seal() const {
    return error_of(call(SYS_fcntl, number(), F_ADD_SEALS, kSeals | F_SEAL_SEAL));
}

bool MemoryFile::is_sealed() const {
    const long seals = call(SYS_fcntl, number(), F_GET_SEALS);
    return seals >= 0 && (seals & kSeals) == kSeals;
}

Range MemoryFile::view(Bytes alignment) const {
    const Range range = trim_to_alignment(map_inaccessible(round_up(size(), page_size()) + alignment), alignment);
    if (range.empty() || map_over(range, 0) != 0) {
        unmap(range);
        return {};
    }
    call(SYS_madvise, range.begin, range.size(), MADV_DONTFORK);
    return range;
}

Range MemoryFile::map_privately(Bytes offset, Bytes size) const {
    return range_of(call(SYS_mmap, 0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE, number(), offset), size);
}

Error MemoryFile::map_over(Range range, Bytes offset) const {
    return error_of(call(SYS_mmap, range.begin, range.size(), PROT_READ, MAP_PRIVATE | MAP_FIXED, number(), offset));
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

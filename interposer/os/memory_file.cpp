#include "interposer/os/memory_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <array>

#include "interposer/base/text.h"
#include "interposer/os/memory.h"
#include "interposer/os/syscall.h"

namespace memplace::os {
namespace {

// Older headers lack this.
constexpr unsigned kNeverExecutable = 8;

constexpr int kSeals = F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK;

}  // namespace

uid_t user_id() {
    return static_cast<uid_t>(call(SYS_geteuid));
}

MemoryFile MemoryFile::create(const char* name, Bytes size, Access access) {
    constexpr unsigned kFlags = MFD_CLOEXEC | MFD_ALLOW_SEALING;
    MemoryFile file(call(SYS_memfd_create, name, kFlags | kNeverExecutable));
    if (file.error() == EINVAL) file = MemoryFile(call(SYS_memfd_create, name, kFlags));  // before Linux 6.3
    if (!file) return file;
    long result = call(SYS_fchmod, file.number(), access == Access::kRead ? S_IRUSR : S_IRUSR | S_IWUSR);
    if (result == 0) result = call(SYS_ftruncate, file.number(), size);
    return result < 0 ? MemoryFile(result) : std::move(file);
}

MemoryFile MemoryFile::open(Holder holder, long number, const char* name, Access access) {
    // The number may stand for a device or a pipe by now, which even opening could disturb. O_PATH opens nothing.
    Text<255> path;
    path << "/proc/" << holder.process << "/task/" << holder.thread << "/fd/" << number;
    MemoryFile handle(call(SYS_openat, AT_FDCWD, path.c_str(), O_PATH | O_CLOEXEC));
    if (!handle) return handle;
    path.truncate(0);
    path << "/proc/thread-self/fd/" << handle.number();
    std::array<char, 255> target;
    const long length = std::max(call(SYS_readlinkat, AT_FDCWD, path.c_str(), target.data(), target.size()), 0L);
    const struct stat status = handle.status();
    const bool is_ours = S_ISREG(status.st_mode) && status.st_nlink == 0 && status.st_uid == user_id() &&
                         std::string_view(target.data(), static_cast<std::size_t>(length)) ==
                             (Text<255>() << "/memfd:" << name << " (deleted)").view();
    const int mode = access == Access::kRead ? O_RDONLY : O_RDWR;
    return MemoryFile(is_ours ? call(SYS_openat, AT_FDCWD, path.c_str(), mode | O_CLOEXEC) : -EACCES);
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

Range MemoryFile::view(Bytes alignment, Access access) const {
    const Range range = trim_to_alignment(map_inaccessible(round_up(size(), page_size()) + alignment), alignment);
    if (range.empty() || map_over(range, 0, access) != 0) {
        unmap(range);
        return {};
    }
    call(SYS_madvise, range.begin, range.size(), MADV_DONTFORK);
    return range;
}

Range MemoryFile::map_privately(Bytes offset, Bytes size) const {
    return range_of(call(SYS_mmap, 0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE, number(), offset), size);
}

Error MemoryFile::map_over(Range range, Bytes offset, Access access) const {
    const auto [rights, sharing] =
        access == Access::kRead ? std::pair(PROT_READ, MAP_PRIVATE) : std::pair(PROT_READ | PROT_WRITE, MAP_SHARED);
    return error_of(call(SYS_mmap, range.begin, range.size(), rights, sharing | MAP_FIXED, number(), offset));
}

}  // namespace memplace::os

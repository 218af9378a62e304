#include "interposer/os/mappings.h"

#include <fcntl.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/sysinfo.h>
#include <sys/sysmacros.h>

#include <algorithm>

#include "interposer/os/memory.h"
#include "interposer/os/remapping.h"
#include "interposer/os/syscall.h"

namespace memplace::os {
namespace {

FileStatus file_status_from(const struct stat& status) {
    using enum FileStatus::Kind;
    const bool is_zeroes = S_ISCHR(status.st_mode) && major(status.st_rdev) == 1 && minor(status.st_rdev) == 5;
    return {S_ISREG(status.st_mode) ? kRegular : (is_zeroes ? kZeroes : kOther), status.st_dev, status.st_ino,
            status.st_ctim.tv_sec * kSecond + static_cast<std::uint64_t>(status.st_ctim.tv_nsec)};
}

}  // namespace

FileStatus status_of(int descriptor) {
    struct stat status{};
    call(SYS_fstat, descriptor, &status);
    return file_status_from(status);
}

FileStatus status_of(const char* path) {
    struct stat status{};
    call(SYS_newfstatat, AT_FDCWD, path, &status, 0);
    return file_status_from(status);
}

ShortPath path_of(int descriptor) {
    constexpr std::string_view kRemoved = " (deleted)";
    std::array<char, 1024> target;
    const long size = call(SYS_readlinkat, AT_FDCWD, (Text<48>() << "/proc/thread-self/fd/" << descriptor).c_str(),
                           target.data(), target.size());
    std::string_view text(target.data(), static_cast<std::size_t>(std::max(size, 0L)));
    if (text.ends_with(kRemoved)) text.remove_suffix(kRemoved.size());
    return ShortPath() << text;
}

Bytes size_of_segment(int id) {
    shmid_ds status{};
    call(SYS_shmctl, id, IPC_STAT, &status);
    return status.shm_segsz;
}

bool map_resident_pages(Range range) {
    std::array<unsigned char, 512> is_resident;
    const Bytes page = page_size();
    // An emulator with larger pages than its host's fills in a byte for each of the host's.
    const Bytes step = is_resident.size() * 4 * kKiB;
    bool has_any = false;
    for (Address begin = range.begin; begin < range.end; begin += step) {
        const std::size_t count = std::min<Bytes>(step, range.end - begin) / page;
        if (call(SYS_mincore, begin, count * page, is_resident.data()) != 0) continue;
        for (std::size_t first = 0, end = 0; first < count; first = end + 1) {
            for (end = first; end < count && (is_resident[end] & 1) != 0;) ++end;
            if (end > first) populate_for_reading({begin + first * page, begin + end * page});
            has_any |= end > first;
        }
    }
    return has_any;
}

Bytes memory_size() {
    struct sysinfo facts{};
    call(SYS_sysinfo, &facts);
    return facts.totalram * facts.mem_unit;
}

}  // namespace memplace::os

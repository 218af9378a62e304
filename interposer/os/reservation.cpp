#include "interposer/os/reservation.h"

#include <sys/mman.h>

#include "interposer/os/file.h"
#include "interposer/os/memory.h"
#include "interposer/os/syscall.h"

namespace memplace::os {

Error reserve_unused(Range range) {
    // By a hint, since kernels before 4.17 have no MAP_FIXED_NOREPLACE.
    const long got =
        call(SYS_mmap, range.begin, range.size(), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (got < 0) return error_of(got);
    if (const auto begin = static_cast<Address>(got); begin != range.begin) {
        unmap({begin, begin + range.size()});
        return EEXIST;
    }
    call(SYS_madvise, range.begin, range.size(), MADV_DONTDUMP);
    return 0;
}

bool for_each_mapping(Callback<Range, bool> each) {
    // 55d0c8a00000-55d0c8a21000 r-xp 00002000 fe:00 1234    /usr/bin/some name
    std::array<char, PATH_MAX + 128> buffer;
    const File file("/proc/thread-self/maps", File::Mode::kRead);
    file.read_lines(buffer, [&](std::string_view line) {
        const Address begin = number_in(next_field(line, '-'), 16);
        const Address end = number_in(next_field(line, ' '), 16);
        each(Range{begin, end}, !line.starts_with("---"));
    });
    return file.error() == 0;
}

}  // namespace memplace::os

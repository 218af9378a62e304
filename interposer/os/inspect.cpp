#include "interposer/os/inspect.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/uio.h>

#include <array>
#include <utility>

#include "interposer/os/clock.h"
#include "interposer/os/file.h"
#include "interposer/os/process.h"
#include "interposer/os/syscall.h"

namespace memplace::os {
namespace {

/// In a file that lists them as "0-3,8".
unsigned cpus_listed_in(const char* path) {
    std::array<char, 512> buffer;
    std::string_view list(buffer.data(), File(path, File::Mode::kRead).read_at(0, buffer.data(), buffer.size()));
    std::uint64_t count = 0;
    while (!list.empty()) {
        std::string_view range = next_field(list, ',');
        const std::uint64_t first = number_in(next_field(range, '-'));
        count += range.empty() ? 1 : number_in(range) - first + 1;
    }
    return static_cast<unsigned>(count);
}

void for_each_task(Callback<pid_t> each) {
    const long directory = call(SYS_openat, AT_FDCWD, "/proc/self/task", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (directory < 0) return;
    alignas(dirent64) std::array<char, 512> buffer;
    for (long size = 0; (size = call(SYS_getdents64, directory, buffer.data(), buffer.size())) > 0;) {
        for (long at = 0; at < size;) {
            const auto* entry = reinterpret_cast<const dirent64*>(buffer.data() + at);
            if (const auto thread = static_cast<pid_t>(number_in(&entry->d_name[0]))) each(thread);
            at += entry->d_reclen;
        }
    }
    call(SYS_close, directory);
}

Nanoseconds cpu_time_of(pid_t thread) {
    const KeepErrno keep;
    constexpr unsigned kOfThreadAsScheduled = 6;  // as pthread_getcpuclockid forms it
    return read_clock(static_cast<clockid_t>(~static_cast<unsigned>(thread) << 3 | kOfThreadAsScheduled));
}

}  // namespace

Residence residence() {
    std::array<char, 256> buffer;
    Residence found;
    File("/proc/self/status", File::Mode::kRead).read_lines(buffer, [&](std::string_view line) {
        const std::string_view key = next_field(line, '\t');
        line.remove_prefix(std::min(line.find_first_not_of(' '), line.size()));
        if (key == "VmHWM:") found.peak = number_in(line) * kKiB;
        if (key == "RssFile:" || key == "RssShmem:") found.mapped += number_in(line) * kKiB;
    });
    return found;
}

ThreadCensus count_working_threads() {
    const unsigned of_host = cpus_listed_in("/sys/devices/system/cpu/online");
    const unsigned of_node =
        cpus_listed_in((Text<64>() << "/sys/devices/system/node/node" << current_node() << "/cpulist").c_str());
    Nanoseconds busiest = 0;
    for_each_task([&](pid_t thread) { busiest = std::max(busiest, cpu_time_of(thread)); });
    ThreadCensus census;
    for_each_task([&](pid_t thread) {
        if (cpu_time_of(thread) < busiest / 32) return;
        std::array<cpu_set_t, 2> allowed{};
        call(SYS_sched_getaffinity, thread, sizeof allowed, allowed.data());
        const auto cpus = static_cast<unsigned>(CPU_COUNT_S(sizeof allowed, allowed.data()));
        ++census.working;
        if ((cpus > 1 && cpus == of_host) || (of_node != 0 && cpus > of_node)) ++census.unbound;
    });
    return census;
}

bool read_spread(Range range, std::span<char> into) {
    std::array<iovec, 16> parts{};
    const Bytes part = into.size() / parts.size();
    for (std::size_t i = 0; i < parts.size(); ++i) {
        parts[i] = {reinterpret_cast<void*>(range.begin + (range.size() - part) / (parts.size() - 1) * i), part};
    }
    const iovec whole{into.data(), into.size()};
    return std::cmp_equal(call(SYS_process_vm_readv, process_id(), &whole, 1, parts.data(), parts.size(), 0),
                          into.size());
}

bool nodes_of_pages(std::span<const Address> pages, std::span<int> nodes) {
    return call(SYS_move_pages, 0, pages.size(), pages.data(), 0, nodes.data(), 0) == 0;
}

bool EventCounter::open(std::uint32_t type, std::uint64_t event) {
    perf_event_attr wanted{};
    wanted.size = sizeof wanted;
    wanted.type = type;
    wanted.config = event;
    wanted.inherit = wanted.exclude_kernel = wanted.exclude_hv = 1;
    const long low = call(SYS_perf_event_open, &wanted, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (low < 0) return false;
    constexpr int kOutOfTheWay = 500;  // so that the program's own files get the numbers that they would without us
    descriptor_ = call(SYS_fcntl, low, F_DUPFD_CLOEXEC, kOutOfTheWay);
    call(SYS_close, low);
    return call(SYS_ioctl, descriptor_, PERF_EVENT_IOC_ID, &id_) == 0;
}

std::uint64_t EventCounter::take() {
    std::uint64_t id = 0;
    std::uint64_t count = 0;
    if (descriptor_ >= 0 && (call(SYS_ioctl, descriptor_, PERF_EVENT_IOC_ID, &id) != 0 || id != id_)) descriptor_ = -1;
    if (descriptor_ < 0 || call(SYS_read, descriptor_, &count, sizeof count) != sizeof count) return 0;
    return count - std::exchange(taken_, count);
}

}  // namespace memplace::os

#include "interposer/os/inspect.h"

#include <sys/uio.h>

#include <array>
#include <utility>

#include "interposer/os/affinity.h"
#include "interposer/os/clock.h"
#include "interposer/os/file.h"
#include "interposer/os/proc.h"
#include "interposer/os/process.h"
#include "interposer/os/syscall.h"
#include "policy/base/fields.h"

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

Nanoseconds cpu_time_of(pid_t thread) {
    const KeepErrno keep;
    constexpr unsigned kOfThreadAsScheduled = 6;  // as pthread_getcpuclockid forms it
    return read_clock(static_cast<clockid_t>(~static_cast<unsigned>(thread) << 3 | kOfThreadAsScheduled));
}

bool read_parts(std::span<const iovec> parts, iovec into) {
    return std::cmp_equal(call(SYS_process_vm_readv, thread_id(), &into, 1, parts.data(), parts.size(), 0),
                          into.iov_len);
}

}  // namespace

Residence residence() {
    Residence found;
    for_each_status([&](std::string_view key, std::uint64_t number) {
        if (key == "VmHWM:") found.peak = number * kKiB;
        if (key == "RssFile:" || key == "RssShmem:") found.mapped += number * kKiB;
    });
    return found;
}

ThreadCount count_working_threads() {
    const unsigned of_host = cpus_listed_in("/sys/devices/system/cpu/online");
    const unsigned of_node =
        cpus_listed_in((Text<64>() << "/sys/devices/system/node/node" << current_node() << "/cpulist").c_str());
    Nanoseconds busiest = 0;
    for_each_thread(process_id(), [&](pid_t thread) { busiest = std::max(busiest, cpu_time_of(thread)); });
    ThreadCount census;
    for_each_thread(process_id(), [&](pid_t thread) {
        if (cpu_time_of(thread) < busiest / 32) return;
        unsigned cpus = 0;
        for_each_allowed_cpu(thread, [&](unsigned /*cpu*/) { ++cpus; });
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
    return read_parts(parts, {into.data(), into.size()});
}

bool read_safely(Address from, std::span<std::byte> into) {
    const iovec part{reinterpret_cast<void*>(from), into.size()};
    return read_parts({&part, 1}, {into.data(), into.size()});
}

}  // namespace memplace::os

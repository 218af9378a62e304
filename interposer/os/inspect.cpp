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
        if (key == "RssAnon:") found.anonymous = number * kKiB;
        if (key == "RssFile:" || key == "RssShmem:") found.mapped += number * kKiB;
    });
    return found;
}

Sharing sharing() {
    // Pss_Anon:       1234 kB
    std::array<char, 256> buffer;
    Sharing found;
    Bytes anonymous_share = kUnlimited;
    File("/proc/thread-self/smaps_rollup", File::Mode::kRead).read_lines(buffer, [&](std::string_view line) {
        const std::string_view key = next_field(line, ' ');
        const Bytes bytes = number_in(line) * kKiB;
        if (key == "Rss:") found.of_others = bytes;
        if (key == "Pss:") found.of_others -= std::min(bytes, found.of_others);
        if (key == "Pss_Anon:") anonymous_share = bytes;
        if (key == "Shared_Clean:" || key == "Shared_Dirty:") found.shared += bytes;
        if (key == "Anonymous:") found.anonymous_of_others = bytes - std::min(bytes, anonymous_share);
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
    std::array<Address, 16> starts{};
    const Bytes step = (range.size() - into.size() / starts.size()) / (starts.size() - 1);
    for (std::size_t i = 0; i < starts.size(); ++i) starts[i] = range.begin + step * i;
    return read_parts_at(starts, into);
}

bool read_parts_at(std::span<const Address> starts, std::span<char> into) {
    std::array<iovec, 16> parts{};
    for (std::size_t i = 0; i < starts.size(); ++i)
        parts[i] = {reinterpret_cast<void*>(starts[i]), into.size() / starts.size()};
    return read_parts(std::span(parts).first(starts.size()), {into.data(), into.size()});
}

bool read_safely(Address from, std::span<std::byte> into) {
    const iovec part{reinterpret_cast<void*>(from), into.size()};
    return read_parts({&part, 1}, {into.data(), into.size()});
}

}  // namespace memplace::os

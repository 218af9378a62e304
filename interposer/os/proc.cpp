#include "interposer/os/proc.h"

#include "interposer/os/file.h"
#include "interposer/os/memory.h"
#include "interposer/os/page_moves.h"
#include "policy/base/fields.h"
#include "policy/base/numa_maps.h"

namespace memplace::os {

Bytes resident_bytes() {
    std::array<char, 64> buffer;
    const File file("/proc/self/statm", File::Mode::kRead);
    std::string_view fields(buffer.data(), file.read_at(0, buffer.data(), buffer.size()));
    next_field(fields, ' ');
    return number_in(fields) * page_size();
}

PageCount for_each_resident(Callback<Address, bool&> choose, Callback<Address, Node, Bytes> each) {
    const auto for_each_chosen = [&](const auto& visit) {
        for_each_mapping([&](const Mapping& mapping) {
            bool is_chosen = false;
            if (!mapping.rights.starts_with("---")) choose(mapping.range.begin, is_chosen);
            if (is_chosen) visit(mapping.range);
        });
    };
    const auto locate = [](std::span<const Address> pages, std::span<int> nodes) {
        return locate_pages(pages, nodes) == 0;
    };
    const Bytes resident = resident_bytes();
    if (resident > kMostCountedExactly && sample_pages(page_size(), for_each_chosen, locate, each))
        return PageCount::kSampled;
    if (resident > kMostCountedAtAll) return PageCount::kRefused;
    std::array<char, 16 * kKiB> buffer;
    const File file("/proc/thread-self/numa_maps", File::Mode::kRead);
    NumaMaps numa_maps;
    file.read_lines(buffer, [&](std::string_view line) { numa_maps.take(line, each); });
    return file.error() == 0 ? PageCount::kExact : PageCount::kRefused;
}

void for_each_mapping(Callback<const Mapping&> each) {
    // 55d0c8a00000-55d0c8a21000 r-xp 00002000 fe:00 1234    /usr/bin/some name
    std::array<char, PATH_MAX + 128> buffer;
    Address reached = 0;  // a mapping that grows between two reads is listed again
    File("/proc/thread-self/maps", File::Mode::kRead).read_lines(buffer, [&](std::string_view line) {
        const Range range{std::max(number_in(next_field(line, '-'), 16), reached),
                          number_in(next_field(line, ' '), 16)};
        reached = range.end;
        const std::string_view rights = next_field(line, ' ');
        std::string_view label = line;
        line.remove_prefix(std::min(line.find('/'), line.size()));
        label.remove_prefix(line.empty() ? std::min(label.find('['), label.size()) : label.size());
        each({range, rights, line, label});
    });
}

void mapped_file(Address address, Path& path) {
    for_each_mapping([&](const Mapping& mapping) {
        if (mapping.range.contains(address)) path << mapping.file;
    });
}

void for_each_status(Callback<std::string_view, std::uint64_t> each) {
    // VmHWM:<tab>    1234 kB
    std::array<char, 256> buffer;
    File("/proc/thread-self/status", File::Mode::kRead).read_lines(buffer, [&](std::string_view line) {
        const std::string_view key = next_field(line, '\t');
        each(key, number_in(line));
    });
}

void command_line(std::span<char> into) {
    const Bytes size = File("/proc/self/cmdline", File::Mode::kRead).read_at(0, into.data(), into.size() - 1);
    if (size > 0) std::ranges::replace(into.first(size - 1), '\0', ' ');
    into[size] = '\0';
}

}  // namespace memplace::os

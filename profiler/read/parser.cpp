#include "profiler/read/parser.h"

#include <algorithm>
#include <span>

#include "policy/base/error.h"
#include "profiler/read/fields.h"
#include "profiler/read/python_frames.h"

namespace memplace::read {
namespace {

format::Header header_of(const std::string& file, std::string_view content) {
    const std::string_view magic(format::kMagic.data(), format::kMagic.size());
    require(!content.empty(), "it is empty");
    // Text can start with the same word, but its next four letters make no small number.
    const bool text = content.size() > magic.size() + 3 && content[magic.size() + 3] != '\0';
    if (!content.starts_with(magic) || text) throw InputError(file + " is not a memplace profile");
    const auto header = take<format::Header>(content, "it ends within its header");
    if (header.version > format::kVersion) {
        throw InputError(file + " has format version " + std::to_string(header.version) +
                         ", and this memplace reads up to " + std::to_string(format::kVersion) + ": use a newer one");
    }
    require(header.version != 0 && header.size >= sizeof header && header.size <= header.used &&
                header.started < kLatestTime && header.duration < kLatestTime && header.rank >= format::kNoRank,
            "its header is out of range");
    require(header.used <= content.size(), "its end is missing");
    return header;
}

Process process_of(const std::string& file, const format::Header& header) {
    return {.file = file,
            .program = padded_text(header.program),
            .command = padded_text(header.command),
            .host = padded_text(header.host),
            .job = padded_text(header.job),
            .rank = header.rank,
            .pid = header.pid,
            .parent_pid = header.parent_pid,
            .started = header.started,
            .duration = header.duration,
            .sample_period = header.sample_period,
            .peak_bytes = level(header.peak_bytes),
            .end = (header.flags & format::Header::kFinished) != 0 ? Process::End::kExit : Process::End::kUnknown,
            .truncated = (header.flags & format::Header::kTruncated) != 0,
            .unseen_writers = header.flags >> format::Header::kFirstUnseenWriter};
}

void add_surroundings(Process& process) {
    const format::RunRecord& run = process.trace.run;
    process.memory_limit = run.memory_limit;
    process.peak_resident = run.peak_resident;
    const auto less = [](Bytes whole, Bytes part) { return whole - std::min(whole, part); };
    const Bytes own = less(less(run.peak_resident, run.inherited_resident), run.lent_resident);
    process.shared_resident = run.peak_resident - own;
    // A heap that is not all touched hides some of the rest. What is mapped from files is certain.
    const double rest = static_cast<double>(less(own, run.own_resident)) - process.peak_bytes;
    process.outside_heap = std::max(Bytes{static_cast<std::uint64_t>(std::clamp(rest, 0.0, 1e18))},
                                    less(run.mapped_resident, run.lent_resident));
    process.threads = run.threads;
    process.unbound_threads = std::min(run.unbound_threads, run.threads);
}

void add_source(std::string_view record, Process& process, std::vector<Stack>& stacks) {
    const auto stored = take<format::SourceRecord>(record, "a record is too short");
    require(stored.site < process.usages.size() && stored.source < plan::kSources.size(), "a source is out of range");
    Usage& usage = process.usages[stored.site];
    usage.touched_share = stored.touched_share >= 0 ? std::min(stored.touched_share, 1.0) : 1;
    stacks[usage.stack].source = plan::kSources.at(stored.source);
    stacks[usage.stack].name = padded_text(stored.name);
}

/// An exec keeps the process id, so the next program to start under that id shows that the last one was not killed.
void mark_execs(std::vector<Process>& by_start) {
    std::map<std::pair<std::string_view, std::int32_t>, Process*> latest;
    for (Process& process : by_start) {
        Process* const before = std::exchange(latest[{process.host, process.pid}], &process);
        if (before != nullptr && before->end == Process::End::kUnknown && before->job == process.job) {
            before->end = Process::End::kExec;
        }
    }
}

}  // namespace

void Parser::add(const std::string& file, std::string_view content) try {
    const format::Header header = header_of(file, content);
    Process process = process_of(file, header);
    std::vector<std::uint32_t> modules;
    PythonFrames python(profile_.python_lines, python_lines_);
    std::string_view rest = content.substr(header.size, header.used - header.size);
    while (!rest.empty()) {
        const auto [kind, size] = take<format::Record>(rest, "it ends within a record");
        require(size >= sizeof(format::Record) && size % 8 == 0 && size <= rest.size(), "a record has a wrong size");
        const std::string_view record = rest.substr(0, size);
        rest.remove_prefix(size);
        if (kind == format::Kind::kModule) modules.push_back(module_index(record));
        if (kind == format::Kind::kSite) process.usages.push_back(usage_of(record, modules, python.take_stack()));
        if (kind == format::Kind::kSource) add_source(record, process, profile_.stacks);
        if (kind == format::Kind::kResident)
            process.resident = take<format::ResidentRecord>(record, "a record is too short");
        python.add(kind, record);
        process.trace.add(kind, record, process.usages.size());
    }
    process.usages.shrink_to_fit();
    add_surroundings(process);
    if (on_read_) on_read_(process, profile_.stacks);
    profile_.processes.push_back(std::move(process));
} catch (const Damage& damage) {
    throw InputError(file + " is damaged: " + damage.what);
}

std::uint32_t Parser::module_index(std::string_view record) {
    const auto module = take<format::ModuleRecord>(record, "a module's record is too short");
    const std::size_t end = record.find('\0', module.path_offset);
    require(module.path_offset >= sizeof module && end != std::string_view::npos, "a module has no path");
    const std::string path(record.substr(module.path_offset, end - module.path_offset));
    const auto [entry, added] = modules_.try_emplace({path, module.identity}, modules_.size());
    if (added) profile_.modules.push_back({path, module.identity});
    return entry->second;
}

Usage Parser::usage_of(std::string_view record, const std::vector<std::uint32_t>& modules,
                       const std::vector<format::Frame>& python) {
    auto site = take<format::SiteRecord>(record, "a site's record is too short");
    require(site.depth <= kSiteDepth && site.identity_depth <= site.depth, "a stack is too deep");
    require_amounts({site.allocations, site.bytes, site.frees, site.total_life});

    const std::span frames(site.frames.data(), site.depth);
    for (format::Frame& frame : frames) {
        if (frame.module == format::Frame::kNoModule) continue;
        require(frame.module < modules.size(), "a frame names an unknown module");
        frame.module = modules[frame.module];
    }
    std::string key(reinterpret_cast<const char*>(frames.data()), frames.size_bytes());
    key.append(reinterpret_cast<const char*>(python.data()), python.size() * sizeof(format::Frame));
    key.append(reinterpret_cast<const char*>(&site.id), sizeof site.id);
    const auto [entry, added] = stacks_.try_emplace(std::move(key), stacks_.size());
    if (added) {
        Stack& stack =
            profile_.stacks.emplace_back(Stack{site.id, {frames.begin(), frames.end()}, site.identity_depth});
        stack.frames.insert(stack.frames.end(), python.begin(), python.end());
        if (site.identity_depth == site.depth) stack.identity_depth = stack.frames.size();
    }

    return {.stack = entry->second,
            .samples = site.samples,
            .allocations = site.allocations,
            .bytes = site.bytes,
            .frees = site.frees,
            .live_bytes = level(site.live_bytes),
            .peak_bytes = level(site.peak_bytes),
            .smallest = site.smallest,
            .largest = site.largest,
            .total_life = site.total_life};
}

Profile Parser::finish() && {
    std::ranges::stable_sort(profile_.processes, {}, &Process::started);
    mark_execs(profile_.processes);
    return std::move(profile_);
}

}  // namespace memplace::read

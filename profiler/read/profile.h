// The profile files of a run, in memory. Every field has been checked, so later steps can trust it.
#pragma once

#include <any>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "policy/base/site_id.h"
#include "policy/base/units.h"
#include "policy/match/python.h"
#include "profiler/format/object_records.h"
#include "profiler/read/trace.h"

namespace memplace::read {

/// One build of an executable or library.
struct Module {
    std::string path;
    std::uint64_t identity = 0;
};

struct PythonLine {
    auto operator<=>(const PythonLine&) const = default;

    std::string function;
    std::string file;
    unsigned line = 0;
    match::PythonCode kind = match::PythonCode::kOwn;
};

/// One call path to the allocator. The stacks that share an id are one site.
struct Stack {
    SiteId id{};
    std::vector<format::Frame> frames;  ///< the caller of malloc first; `module` counts in Profile::modules
    std::size_t identity_depth = 0;     ///< how many of the frames the id covers
    plan::Source source = plan::Source::kHeap;
    std::string name;  ///< of a variable, or the path of a file
};

/// What one process allocated through one stack. The fields are those of format::SiteRecord.
struct Usage {
    /// A process that is killed can leave a site without its first block.
    bool is_empty() const { return allocations == 0 || smallest > largest; }

    std::size_t stack = 0;  ///< counts in Profile::stacks
    std::uint64_t samples = 0;
    double allocations = 0;
    double bytes = 0;
    double frees = 0;
    double live_bytes = 0;
    double peak_bytes = 0;
    Bytes smallest = 0;
    Bytes largest = 0;
    double total_life = 0;
    double touched_share = 1;    ///< of static data and mappings: see analysis/sources.h
    double untouched_bytes = 0;  ///< what that takes away from the peak
};

struct Process {
    enum class End {
        kExit,
        kExec,     ///< it went on as another program, which has a file of its own
        kUnknown,  ///< it was killed, or still runs
    };

    std::string file;
    std::string program;
    std::string command;
    std::string host;
    std::string job;
    std::int32_t rank = format::kNoRank;
    std::int32_t pid = 0;
    std::int32_t parent_pid = 0;
    Nanoseconds started = 0;  ///< since 1970
    Nanoseconds duration = 0;
    Bytes sample_period = 0;  ///< 0 if every block was recorded
    double peak_bytes = 0;
    double beyond_heap_bytes = 0;  ///< of that, once the process is condensed, static data and mappings
    Bytes memory_limit = 0;        ///< the host's memory, or the job's cgroup's if that is less; 0 if unknown
    Bytes peak_resident = 0;       ///< by the kernel's account
    Bytes shared_resident = 0;     ///< of that, what a sum over processes has from others: inherited, or their shares
    Bytes outside_heap = 0;  ///< of the rest, an estimate of code, static data, stacks and the program's own mappings
    unsigned threads = 0;    ///< the most that were seen at work together
    unsigned unbound_threads = 0;  ///< of those, the ones that may run on every CPU, or on more than a node has
    End end = End::kExit;
    bool truncated = false;            ///< the file could not grow, so later sites are missing
    std::uint32_t unseen_writers = 0;  ///< a bit for each format::UnseenWriter
    format::ResidentRecord resident;   ///< all zeroes if unknown
    std::vector<Usage> usages;
    Trace trace;
    std::any digest;  ///< what a later step has made of the trace, in its place
};

struct Profile {
    std::vector<Module> modules;
    std::vector<PythonLine> python_lines;  ///< for the frames whose module is format::Frame::kPython
    std::vector<Stack> stacks;
    std::vector<Process> processes;    ///< in the order of their start
    std::vector<std::string> skipped;  ///< for each file of the directory that could not be read, why
};

/// Gets each process as soon as it has been read, with the stacks so far.
using OnRead = std::function<void(Process&, const std::vector<Stack>&)>;

/// Reads one profile file, or all in a directory but those of MPI launchers. Throws InputError if none can be read.
Profile load(const std::string& directory_or_file, const OnRead& on_read);

}  // namespace memplace::read

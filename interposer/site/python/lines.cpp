#include "interposer/site/python/lines.h"

#include "interposer/os/message.h"
#include "interposer/os/proc.h"
#include "interposer/support/metadata.h"
#include "policy/match/glob.h"

namespace memplace::site::python {
namespace {

/// A program can compile new code for ever.
constexpr std::size_t kMostLines = 100'000;

bool has_command_option() {
    std::array<char, 512> command{};
    os::command_line(command);
    return std::string_view(command.data()).find(" -c ") != std::string_view::npos;
}

const Line* known_line(const Source& source, const Chain<Line>& bucket) {
    for (const Line& line : bucket) {
        if (line.number == source.line && line.function == source.function.view() && line.file == source.file.view())
            return &line;
    }
    return nullptr;
}

}  // namespace

Lines::Lines(const plan::Plan& plan) : plan_(plan), runs_command_(has_command_option()) {}

const Line* Lines::at(const Position& position, Pages& pages) {
    Source source;
    if (!read_source(position, pages, source)) return nullptr;
    // Without the folders, a job keeps its site ids when it is copied, or when each host has it elsewhere.
    const std::string_view file = match::portable_python_path(source.file.view());
    const std::uint64_t identity = Hash().add(file).add(source.function.view()).add(source.line).value();
    Chain<Line>& bucket = buckets_[identity >> (64 - kBucketBits)];
    const Line* line = known_line(source, bucket);
    return line != nullptr ? line : add(source, identity, bucket);
}

const Line* Lines::add(const Source& source, std::uint64_t identity, Chain<Line>& bucket) {
    const Lock lock(adding_);
    if (const Line* line = known_line(source, bucket)) return line;
    if (count_ == kMostLines) return nullptr;
    if (++count_ == kMostLines) os::say("sites hold ", kMostLines, " lines of Python; further ones are left out");

    const std::string_view file = source.file.view();
    const std::string_view function = source.function.view();
    const KeyWord* keys = kept_keys(plan_.rules.size(), [&](std::size_t rule, match::Keys& found) {
        found = match::keys_of_python_line(plan_.rules[rule], function, file, source.line);
    });
    auto* line = metadata::create<Line>(metadata::keep(file), metadata::keep(function), source.line,
                                        match::kind_of_python_code(file, function, runs_command_), identity, keys);
    if (line != nullptr) bucket.add(*line);
    return line;
}

}  // namespace memplace::site::python

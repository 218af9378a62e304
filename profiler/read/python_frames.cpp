#include "profiler/read/python_frames.h"

#include <span>

#include "policy/base/fields.h"
#include "profiler/format/python_records.h"
#include "profiler/read/fields.h"

namespace memplace::read {

void PythonFrames::add(format::Kind kind, std::string_view record) {
    if (kind == format::Kind::kPythonLine) add_line(record);
    if (kind != format::Kind::kPythonStack) return;
    const auto stack = take<format::PythonStackRecord>(record, "a Python stack's record is too short");
    require(stack.depth <= kSiteDepth, "a stack is too deep");
    stack_.clear();
    for (const std::uint32_t line : std::span(stack.lines).first(stack.depth)) {
        require(line < by_record_.size(), "a frame names an unknown line of Python");
        stack_.push_back({format::Frame::kPython, by_record_[line]});
    }
}

void PythonFrames::add_line(std::string_view record) {
    const auto stored = take<format::PythonLineRecord>(record, "a Python line's record is too short");
    require(stored.text_offset >= sizeof stored && stored.text_offset < record.size(), "a Python line has no text");
    record.remove_prefix(stored.text_offset);
    const PythonLine line{std::string(next_field(record, '\0')), std::string(next_field(record, '\0')), stored.line,
                          stored.kind};
    const auto [entry, added] = indices_.try_emplace(line, lines_.size());
    if (added) lines_.push_back(line);
    by_record_.push_back(entry->second);
}

}  // namespace memplace::read

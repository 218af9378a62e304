// Reads the records of one profile file that hold Python frames. For the parser only.
#pragma once

#include <map>
#include <utility>

#include "profiler/read/profile.h"

namespace memplace::read {

class PythonFrames {
public:
    /// The files of a run share their `lines`, and the `indices` of those.
    PythonFrames(std::vector<PythonLine>& lines, std::map<PythonLine, std::uint32_t>& indices)
        : lines_(lines), indices_(indices) {}

    /// Passes over other kinds. Throws Damage.
    void add(format::Kind kind, std::string_view record);

    /// The frames for the site whose record has just been met.
    std::vector<format::Frame> take_stack() { return std::exchange(stack_, {}); }

private:
    void add_line(std::string_view record);

    std::vector<PythonLine>& lines_;
    std::map<PythonLine, std::uint32_t>& indices_;
    std::vector<std::uint32_t> by_record_;
    std::vector<format::Frame> stack_;
};

}  // namespace memplace::read

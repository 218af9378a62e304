// Turns the bytes of profile files into a Profile. It trusts none of them.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "profiler/read/profile.h"

namespace memplace::read {

class Parser {
public:
    explicit Parser(OnRead on_read = {}) : on_read_(std::move(on_read)) {}

    /// Adds the process that wrote `content`. Throws InputError, naming `file`, and then adds no process.
    void add(const std::string& file, std::string_view content);

    Profile finish() &&;

private:
    std::uint32_t module_index(std::string_view record);
    Usage usage_of(std::string_view record, const std::vector<std::uint32_t>& modules,
                   const std::vector<format::Frame>& python);

    OnRead on_read_;
    Profile profile_;
    // Processes share their modules and stacks, so that a job of many ranks holds each once.
    std::map<std::pair<std::string, std::uint64_t>, std::uint32_t> modules_;
    std::map<PythonLine, std::uint32_t> python_lines_;
    std::unordered_map<std::string, std::size_t> stacks_;
};

}  // namespace memplace::read

// The workloads' command lines: `--name value` pairs.
#pragma once

#include <cstddef>
#include <initializer_list>
#include <string_view>
#include <vector>

namespace workload {

// Bad input prints the cause and the usage, and exits with status 2.
class Options {
public:
    Options(int argc, char** argv, const char* usage);

    // A positive whole number.
    int count(std::string_view name, int fallback);
    // The index of the given word among `words`.
    std::size_t choice(std::string_view name, std::initializer_list<std::string_view> words, std::size_t fallback);
    // Refuses any argument that no call above has asked for.
    void finish() const;

private:
    const char* take(std::string_view name);
    [[noreturn]] void refuse(const char* cause, const char* word) const;

    std::vector<const char*> arguments_;
    const char* usage_;
};

}  // namespace workload

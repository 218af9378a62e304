// A file read or written at explicit offsets, as several ranks do at once. Every failure throws and names the path.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

namespace memplace::tally {

class File {
public:
    File(std::string path, int flags);
    File(const File&) = delete;
    File& operator=(const File&) = delete;
    ~File();

    std::int64_t size() const;
    void read(std::int64_t offset, std::span<std::byte> bytes) const;
    void write(std::int64_t offset, std::span<const std::byte> bytes) const;
    void sync() const;

private:
    std::string path_;
    int descriptor_;
};

// The next content of a file, written beside it as PATH.partial. Removed unless committed.
class Draft {
public:
    explicit Draft(const std::string& target);
    Draft(const Draft&) = delete;
    Draft& operator=(const Draft&) = delete;
    ~Draft();

    const std::string& path() const { return path_; }
    // Writes the header, and puts the draft in the target's place in one step.
    void commit(std::span<const std::byte> header) const;

private:
    std::string target_;
    std::string path_;
};

// Ranks need not share a working directory.
std::string absolute_path(const std::string& path);

}  // namespace memplace::tally

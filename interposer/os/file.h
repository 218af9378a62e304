// Files. A descriptor is never kept beyond the call that needs it: the program may close it and reuse its number.
// Any thread may call these; none allocates or changes errno.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "interposer/base/callback.h"
#include "interposer/base/text.h"
#include "interposer/os/descriptors.h"
#include "policy/base/units.h"

namespace memplace::os {

class File : public Descriptor {
public:
    enum class Mode : std::uint8_t { kRead, kUpdate, kCreateNew, kOverwrite, kAppend };

    File(const char* path, Mode mode);

    /// With links resolved. Empty if it is unknown.
    Path real_path() const;
    /// When the file or its name last changed, since 1970.
    Nanoseconds changed() const { return kSecond * status().st_ctim.tv_sec; }

    /// For text such as that under /proc. Lines that are longer than `buffer` come in pieces.
    void read_lines(std::span<char> buffer, Callback<std::string_view> each) const;
    Error write(std::string_view bytes) const;
    Error write_at(Bytes offset, std::string_view bytes) const;
    /// Writes zeroes, so that the disk has room for them.
    Error reserve(Bytes offset, Bytes size) const;
    /// Whether changing reserved bytes needs no more room, so that a mapping cannot raise SIGBUS on a full disk.
    bool overwrites_in_place() const;

    /// Both outlive the descriptor, and are empty on failure. Only the first takes an offset within a page.
    std::string_view map_for_reading(Bytes offset, Bytes size) const;
    Range map_for_update(Bytes offset, Bytes size) const;
};

/// Makes the directory and those above it.
Error make_directories(std::string_view path);
bool exists(const char* path);
/// Whether the path names a device, a pipe, a link or anything else that renaming a file over it would destroy.
bool is_special(const char* path);
Error rename(const char* from, const char* to);
void remove(const char* path);

/// Runs `work`, and closes the pipe if it has left one open.
void close_pipe_opened_by(Callback<> work);

}  // namespace memplace::os

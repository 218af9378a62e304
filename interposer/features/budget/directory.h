// Puts the pages of files in options.pm_directory at the addresses of a heap. The caller serialises its use, and is
// Busy, since memkind allocates.
#pragma once

#include "interposer/os/aside.h"
#include "interposer/os/error.h"
#include "policy/base/units.h"

namespace memplace::budget {

class Directory {
public:
    explicit Directory(const char* path) : path_(path) {}

    /// Replaces the start of `range`, which holds nothing, and returns how much of it. 0 if the directory is full or
    /// gone, and `error` says which. The files may grow by at most `room`, which is no less than the range.
    Bytes supply(Range range, Bytes room, Bytes cell);
    os::Error error() const { return error_; }
    /// The range is ordinary memory afterwards, and holds nothing.
    void take_back(Range range);

    /// Call it first in a forked child: the files so far are the parent's.
    void disown();
    /// Gives a forked child a copy of what it shares with its parent, and returns the part of `range`, from its start,
    /// that is now in a file of its own. The rest is in ordinary memory.
    Bytes copy_for_child(Range range, Bytes cell);

private:
    Range cut(Bytes wanted, Bytes room, Bytes cell);

    const char* path_;
    Range stock_;  ///< the rest of the newest file
    Bytes held_ = 0;
    os::Error error_ = 0;
    Nanoseconds failed_at_ = 0;
    os::SpareStack stack_;
};

}  // namespace memplace::budget

// All the lines of Python that a stack walk has met, and which rules each satisfies. Any thread may call it; looking up
// a known line takes no lock.
#pragma once

#include <atomic>
#include <span>

#include "interposer/base/chain.h"
#include "interposer/site/image.h"
#include "interposer/site/python/code.h"
#include "interposer/support/lock.h"
#include "policy/match/python.h"

namespace memplace::site::python {

/// Constant once it is made, apart from its place in a profile, and never destroyed.
struct Line {
    std::string_view file;
    std::string_view function;
    unsigned number;
    match::PythonCode kind;
    std::uint64_t identity;  ///< the same in every run of one source
    const KeyWord* keys;     ///< by rule; null if it satisfies none

    /// For the record module: the profile that holds this line, and as which of its records.
    mutable const void* profile = nullptr;
    mutable std::uint32_t record = 0;
    Line* next = nullptr;
};

class Lines {
public:
    explicit Lines(const plan::Plan& plan);

    /// For a frame that an Interpreter::Reading keeps. Null if it has no source.
    const Line* at(const Position& position, Pages& pages);

private:
    static constexpr unsigned kBucketBits = 13;

    const Line* add(const Source& source, std::uint64_t identity, Chain<Line>& bucket);

    const plan::Plan& plan_;
    bool runs_command_;
    Mutex adding_;
    std::size_t count_ = 0;
    std::array<Chain<Line>, 1U << kBucketBits> buckets_;
};

}  // namespace memplace::site::python

// Memory that holds code. Any thread may call these; none changes errno.
#pragma once

#include "policy/base/units.h"

namespace memplace::os {

/// Whether the kernel lets us make memory executable that we have written.
bool may_write_code();

/// Zeroed and executable, exactly there. False if any of it is in use.
bool map_code(Range pages);

/// Lets this thread write to code for a scope, while others go on running it. The pages are read-only and executable
/// afterwards. There is one such scope at a time in the process.
class WritableCode {
public:
    enum class Wait : bool { kNo, kYes };

    /// With kNo it is safe in a signal handler.
    explicit WritableCode(Range range, Wait wait = Wait::kYes);
    WritableCode(const WritableCode&) = delete;
    ~WritableCode();

    explicit operator bool() const { return is_writable_; }

    /// Once this returns, no thread runs an instruction that it fetched before the writes so far.
    void publish() const;

private:
    Range pages_;
    bool has_turn_ = false;
    bool is_writable_ = false;
};

bool is_writable(Address address);

/// Where the main thread's stack may come to lie.
Range room_of_main_stack();

}  // namespace memplace::os

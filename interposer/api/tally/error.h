// The library's one exception. The C interface turns it into a status and a message.
#pragma once

#include <stdexcept>
#include <string>

namespace memplace::tally {

// The values of memplace_tally_status, for the code that is built without MPI.
enum class Status { kOk, kBadArgument, kOutOfRange, kNotFinite, kOutOfOrder, kTooLarge, kFileError, kThreadLevel };

class Error : public std::runtime_error {
public:
    Error(Status status, const std::string& message) : std::runtime_error(message), status_(status) {}
    Status status() const { return status_; }

private:
    Status status_;
};

// Throws an Error whose message is formatted as by printf.
[[noreturn, gnu::cold, gnu::format(printf, 2, 3)]] void fail(Status status, const char* format, ...);

// Inside a catch block: what was caught, as an Error. A failed allocation becomes kTooLarge.
Error caught_error();

}  // namespace memplace::tally

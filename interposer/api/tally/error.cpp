#include "interposer/api/tally/error.h"

#include <array>
#include <climits>
#include <cstdarg>
#include <cstdio>
#include <new>

namespace memplace::tally {

void fail(Status status, const char* format, ...) {
    std::array<char, 2 * PATH_MAX> message;
    va_list arguments;
    va_start(arguments, format);
    std::vsnprintf(message.data(), message.size(), format, arguments);
    va_end(arguments);
    throw Error(status, message.data());
}

Error caught_error() {
    try {
        throw;
    } catch (const Error& error) {
        return error;
    } catch (const std::bad_alloc&) {
        return {Status::kTooLarge, "out of memory for the tally's buffers"};
    }
}

}  // namespace memplace::tally

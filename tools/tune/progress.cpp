#include "tools/tune/progress.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "policy/base/text.h"
#include "profiler/analysis/wording.h"

namespace memplace::tune {
namespace {

std::string as_clock(double seconds) {
    const std::uint64_t whole = analysis::whole(seconds);
    return std::to_string(whole / 60) + (whole % 60 < 10 ? ":0" : ":") + std::to_string(whole % 60);
}

std::size_t terminal_columns() {
    winsize size{};
    return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

Progress::Progress(double budget_seconds) : budget_(budget_seconds), on_terminal_(isatty(STDERR_FILENO) != 0) {}

double Progress::seconds_left() const {
    return budget_ - std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
}

void Progress::running(const std::string& what, double done) const {
    if (!on_terminal_) return;
    constexpr std::size_t kBar = 16;
    const double spent = budget_ - seconds_left();
    std::string bar(analysis::whole(kBar * std::min(std::max(done, spent / budget_), 1.0)), '#');
    bar.resize(kBar, '.');
    const std::string line =
        "memplace: [" + bar + "] " + as_clock(spent) + " of " + as_clock(budget_) + ", " + analysis::printable(what);
    std::fprintf(stderr, "\r%s\x1b[K", line.substr(0, terminal_columns() - 1).c_str());
}

void Progress::ended(const std::string& what, const Lap& lap) const {
    clear();
    if (on_terminal_ && lap.end == Lap::End::kFinished) return;
    const std::string outcome = lap.end == Lap::End::kFailed ? "failed: " + lap.failure
                                : lap.end == Lap::End::kOutOfTime
                                    ? "stopped, since the time is up"
                                    : format_duration(analysis::whole(lap.seconds * kSecond));
    std::fprintf(stderr, "memplace: %s: %s\n", analysis::printable(what).c_str(), outcome.c_str());
}

void Progress::clear() const {
    if (on_terminal_) std::fputs("\r\x1b[K", stderr);
}

}  // namespace memplace::tune

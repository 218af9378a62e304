// Which sites are short-lived. Reports and `lifetime` rules both ask here, so they agree. It needs no symbols.
#pragma once

#include <map>

#include "policy/base/site_id.h"
#include "profiler/read/profile.h"

namespace memplace::analysis {

/// What became of a site's bytes, over any number of processes.
class Mortality {
public:
    /// A block is short-lived if it dies within one iteration, or where none is known, within a tenth of its process's
    /// run. The process has been condensed, and `usage` is one of its own.
    void add(const read::Process& process, const read::Usage& usage);
    /// The same, given how many of the usage's bytes were short-lived.
    void add(const read::Usage& usage, double short_bytes);

    /// The part of the bytes that was in short-lived blocks, from 0 to 1.
    double short_share() const;
    /// Whether that is clearly most of them.
    bool is_short() const;

private:
    double bytes_ = 0;
    double short_bytes_ = 0;
    double peak_bytes_ = 0;
    bool sizes_vary_ = false;
};

/// Every site of the profile, and whether it is short-lived.
std::map<SiteId, bool> short_lived_sites(read::Profile profile);

}  // namespace memplace::analysis

// Keeps the names of a profile's frames in a file beside it, so that it can be reported without its binaries.
#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

#include "profiler/symbols/symbolizer.h"

namespace memplace::symbols {

class Store {
public:
    static constexpr const char* kFileName = "symbols.json";

    /// Reads the file in `directory`, if there is one. One that cannot be read gives a warning.
    explicit Store(const std::string& directory);

    /// As symbols::symbolize, but with the stored names where the binary is gone, has changed or says less. It reads
    /// the copy of a library if the profile has one.
    std::vector<Call> symbolize(const std::string& module_path, std::uint64_t identity,
                                const std::vector<Address>& return_addresses);

    /// Writes the file if it would gain names. Throws InputError.
    void save() const;

    const std::vector<std::string>& warnings() const { return warnings_; }

private:
    using Calls = std::map<Address, Call>;

    void read();

    std::string directory_;
    std::string path_;
    std::map<std::pair<std::string, std::uint64_t>, Calls> modules_;  ///< by path and identity
    std::vector<std::string> warnings_;
    bool grown_ = false;
    bool foreign_ = false;  ///< the file is not ours to replace
};

}  // namespace memplace::symbols

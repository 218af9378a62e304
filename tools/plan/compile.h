// Compiles a policy, this machine and a profile into the plan that the preload follows. Failures throw InputError.
#pragma once

#include <string>

#include "policy/config/fit.h"

namespace memplace::tools {

/// What the MEMPLACE_* variables, or the flags that stand for them, ask for.
struct Settings {
    static Settings from_environment();
    /// Sets the variables, with absolute paths, so that a process in another directory or on another host can compile
    /// the same again.
    void export_to_environment() const;

    std::string policy;
    std::string profile;
    std::string summary;
    std::string learned;
    std::string ranks;
    std::string iteration;
    std::string phases;  ///< with semicolons between them
    std::string stop_after;
    bool automatic = false;
    bool strict = false;
    bool dry_run = false;
    bool verbose = false;
    bool exact = false;
    bool access = false;
    bool collectives = false;
};

/// Reads the policy's profile, if it names one, into the plan.
void add_lifetimes(const config::Policy& policy, plan::Builder& builder);

void add_collectives(const config::Policy& policy, plan::Builder& builder);

/// For the variables as they are now. Once for the job, it returns a warning of what this machine cannot do.
[[nodiscard]] std::string compile(const Settings& settings, plan::Builder& builder);

}  // namespace memplace::tools

// Follows the iterations and phases that the plan names, and ends a run that is to stop after some.
#pragma once

#include "interposer/features/feature.h"
#include "interposer/observe/pace/pace.h"

namespace memplace::features {

/// It starts after all features that want to hear of iterations or function entries.
class Iterations final : public Feature, pace::Listener {
public:
    /// `finish_all` saves the profile and the summary.
    Iterations(const Context& context, void (*finish_all)()) : Feature(context), finish_all_(finish_all) {}

    /// What the C header's marks do.
    void mark(bool is_iteration, const char* phase) const;

    void start() override;
    void start_helpers() override;
    /// Warns if the function that was to start the job's iterations never did.
    void finish() override;

private:
    void on_iteration(pace::Source source) override;
    [[noreturn]] void stop() const;

    void (*finish_all_)();
    Nanoseconds first_began_ = 0;
};

}  // namespace memplace::features

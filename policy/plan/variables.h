// The names of the environment variables through which a user, or the memplace command, instructs the preload.
#pragma once

#include <array>

namespace memplace::plan {

inline constexpr const char* kPolicyVariable = "MEMPLACE_POLICY";
inline constexpr const char* kProfileVariable = "MEMPLACE_PROFILE";
inline constexpr const char* kSummaryVariable = "MEMPLACE_SUMMARY";
inline constexpr const char* kStrictVariable = "MEMPLACE_STRICT";
inline constexpr const char* kDryRunVariable = "MEMPLACE_DRY_RUN";
inline constexpr const char* kVerboseVariable = "MEMPLACE_VERBOSE";
inline constexpr const char* kExactVariable = "MEMPLACE_EXACT";
inline constexpr const char* kRanksVariable = "MEMPLACE_RANKS";
inline constexpr const char* kCollectivesVariable = "MEMPLACE_COLLECTIVES";
inline constexpr const char* kAccessVariable = "MEMPLACE_ACCESS";
inline constexpr const char* kIterationVariable = "MEMPLACE_ITERATION";
inline constexpr const char* kPhasesVariable = "MEMPLACE_PHASES";
inline constexpr const char* kStopAfterVariable = "MEMPLACE_STOP_AFTER";
inline constexpr const char* kAutoVariable = "MEMPLACE_AUTO";
inline constexpr const char* kLearnedVariable = "MEMPLACE_LEARNED";

/// All that a plan is compiled from. A process in which one differs from its parent's compiles its own.
inline constexpr std::array kInputVariables{kPolicyVariable,      kProfileVariable, kSummaryVariable,   kStrictVariable,
                                            kDryRunVariable,      kVerboseVariable, kExactVariable,     kRanksVariable,
                                            kCollectivesVariable, kAccessVariable,  kIterationVariable, kPhasesVariable,
                                            kStopAfterVariable,   kAutoVariable,    kLearnedVariable};

/// Set by memplace for the processes that the program starts: the compiled plan, and the job's shared ledgers.
inline constexpr const char* kPlanVariable = "MEMPLACE_PLAN";
inline constexpr const char* kLedgerVariable = "MEMPLACE_LEDGER";

/// The exit status when memplace itself fails, as env has it.
inline constexpr int kExitOwnFailure = 125;

}  // namespace memplace::plan

// Writes the summary file from a ledger, and reads it back.
// It takes no lock and never allocates, but needs a roomy stack.
#pragma once

#include "interposer/os/error.h"
#include "interposer/summary/section.h"

namespace memplace::summary {

/// Replaces the file whole. A device, a pipe or a link cannot be replaced, so it is written once, when `is_last`.
os::Error write_summary(const plan::Plan& plan, const Ledger& ledger, Sections sections, bool is_last);

/// Has the memplace command lay the summary out as a table, and writes that to standard error.
void show_verdict(const plan::Plan& plan, const Ledger& ledger, Sections sections);

/// Takes over the counts of the file, if this process wrote it under the same plan before an exec.
void resume_summary(const plan::Plan& plan, const Ledger& ledger);

}  // namespace memplace::summary

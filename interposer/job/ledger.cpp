#include "interposer/job/ledger.h"

#include "interposer/os/process.h"
#include "policy/base/fields.h"

namespace memplace::job {

Ledger Ledger::create(const plan::Plan& plan, bool inheritable) {
    const Ledger ledger(inheritable ? os::Segment::create(size_for(plan))
                                    : os::Segment::create_unshared(size_for(plan)));
    if (ledger) new (&ledger.header()) Header{.plan_origin = plan.origin, .owner = os::process_id()};
    return ledger;
}

Ledger Ledger::attach(const plan::Plan& plan, std::string_view id) {
    if (id.empty() || id.starts_with('-')) return {};
    const Ledger ledger(os::Segment::attach(static_cast<int>(number_in(id)), size_for(plan)));
    if (!ledger || ledger.header().plan_origin == plan.origin) return ledger;
    ledger.segment_.detach();
    return {};
}

}  // namespace memplace::job

#include "profiler/advisor/site_rule.h"

#include <algorithm>
#include <bit>

#include "policy/base/text.h"
#include "profiler/advisor/candidates.h"
#include "profiler/advisor/policy_text.h"
#include "profiler/advisor/selectors.h"
#include "profiler/advisor/sources.h"

namespace memplace::advisor {

SiteRule rule_for_site(const analysis::Model& model, const analysis::Site& site, const Needs& needs, bool huge_pages) {
    const analysis::Totals& totals = site.totals;
    const bool short_lived = site.mortality.is_short();
    Rule rule{.kind = short_lived ? Rule::Kind::kTemporaries : Rule::Kind::kLongLived,
              .name = model.label(site) + ' ' + format_site_id(site.id).substr(0, 6),
              .min_size = bit_floor(totals.smallest),
              .max_size = bit_ceil(std::min(totals.largest, kUnlimited / 2)),
              .own = {&site}};
    rule.meant = {&site};
    if (!select_by(Key::kFunction, model, rule) && !select_by(Key::kLine, model, rule)) rule.sites = {site.id};
    const Need need = needs.of(rule.own, short_lived);
    if (totals.largest >= kLargeBlock || is_worth_a_rule(model, rule.own, need)) {
        meet(rule, is_worth_a_rule(model, rule.own, need) || short_lived ? need : Need::kNothing, needs);
    } else {
        rule.place = &config::place_named("default");
        rule.why = "Too little to gain from a place of its own.";
        rule.huge_pages = false;
    }
    std::string text = rule_text(model, rule, huge_pages);
    if (rule.sites.empty()) {
        text += "# For this stack alone, in this build: site = " + in_quotes(format_site_id(site.id)) + '\n';
    }
    return {place_name_of(rule), text};
}

}  // namespace memplace::advisor

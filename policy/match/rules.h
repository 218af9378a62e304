// Tests an allocation site against a rule's selectors. Pure functions: safe anywhere, inside malloc too.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "policy/match/function_name.h"
#include "policy/plan/environment.h"
#include "policy/plan/plan.h"
#include "policy/plan/source_ranges.h"

namespace memplace::match {

/// The keys of one rule that one frame satisfies. Different frames of a site may satisfy different keys.
using Keys = std::uint8_t;
inline constexpr Keys kFunctionKey = 1;
inline constexpr Keys kModuleKey = 2;
inline constexpr Keys kFileKey = 4;

bool selects_function(const plan::Rule& rule, const FunctionName& name);
bool selects_module(const plan::Rule& rule, std::string_view path);
/// Whether a `file` selector, "solver.py" or "solver.py:42", covers that line.
bool selects_line(std::string_view selector, std::string_view path, unsigned line);
Keys keys_of_python_line(const plan::Rule& rule, std::string_view function, std::string_view path, unsigned line);
/// Whether a Python frame could satisfy one of the rule's keys.
bool may_select_python(const plan::Rule& rule);
/// `ranges` are those of the module that holds `code`.
bool selects_code(std::size_t rule_index, std::span<const plan::SourceRange> ranges, Address code);

/// Whether the rule's `function`, `module`, `file` and `site` all hold for a site whose frames satisfy `found`.
bool selects_site(const plan::Rule& rule, Keys found, SiteId id);

/// An empty list holds every rank.
bool holds_rank(const plan::Array<Interval>& ranks, plan::Rank rank);

/// What the plan's profile says about a site: kAny if it does not know it.
plan::Lifetime profiled_lifetime(const plan::Plan& plan, SiteId id);

bool is_openmp_runtime(std::string_view module_path);

/// Whether the module starts threads or programs: libc or an OpenMP runtime. What lies beyond such a frame differs
/// between the threads that run one piece of code, so it is no part of a site's identity.
bool is_thread_runtime(std::string_view module_path);

}  // namespace memplace::match

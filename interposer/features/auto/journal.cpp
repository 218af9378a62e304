#include "interposer/features/auto/journal.h"

#include "interposer/features/auto/hoarding.h"
#include "interposer/os/clock.h"
#include "interposer/os/file.h"
#include "interposer/os/message.h"
#include "interposer/os/output.h"
#include "interposer/site/python/lines.h"
#include "policy/match/function_name.h"

namespace memplace::automatic {
namespace {

using features::JsonWriter;
using plan::Decision;
using plan::Source;
using String = JsonWriter::String;

template <std::size_t kSize>
void store(std::array<char, kSize>& field, std::string_view text) {
    std::size_t size = std::min(text.size(), kSize - 1);
    while (size < text.size() && size > 0 && (text[size] & 0xc0) == 0x80) --size;  // not within a letter of UTF-8
    std::copy_n(text.begin(), size, field.begin());
}

Text<16> hexadecimal(std::uint64_t number, bool is_padded) {
    Text<16> text;
    for (int shift = 60; shift >= 0; shift -= 4) {
        if (is_padded || shift == 0 || number >> shift != 0) text << "0123456789abcdef"[number >> shift & 15];
    }
    return text;
}

Decimal seconds(Nanoseconds time) {
    return {time / (10 * kMillisecond), 100};
}

/// A caller says more about an object than the container or wrapper that it has used.
bool is_plumbing(std::string_view function) {
    return function.starts_with("std::") || function.starts_with("__gnu_cxx::") || function.starts_with("operator new");
}

/// Of the decisions about the same objects, the last one on their nodes, or the last on their tier.
const Decision* last_like(const plan::DecisionLog& log, const Decision& one, bool on_tier) {
    const Decision* last = nullptr;
    log.for_each([&](const Decision& other) {
        if (other.site == one.site && other.source == one.source && Decision::is_tier(other.place.data()) == on_tier)
            last = &other;
    });
    return last;
}

/// A name stays one line of a comment, or one string.
void write_plainly(JsonWriter& out, std::string_view text) {
    for (const char letter : text)
        out << (letter < ' ' || letter > '~' || letter == '"' || letter == '\\' ? '?' : letter);
}

void write_comment(JsonWriter& out, const Decision& decision) {
    write_plainly(out << "# ", decision.object.data());
    out << ", " << Decimal{decision.bytes * 10 / kMiB, 10} << " MiB, after " << seconds(decision.time) << " s:\n# ";
    out << decision.why.data() << ".\n";
}

void write_selectors(JsonWriter& out, const plan::Rule& rule, const Decision& decision) {
    const auto source = static_cast<Source>(decision.source);
    write_plainly(out << "name = \"", decision.object.data());
    out << "\"\n";
    if (source != Source::kHeap) out << "source = \"" << plan::name_of(source) << "\"\n";
    out << "site = \"" << hexadecimal(static_cast<std::uint64_t>(decision.site), true).view() << "\"\n";
    if (rule.min_size > 0)
        out << "min_size = " << (decision.has_hoard ? arena::Hoard::kSmallestBlock : rule.min_size) << '\n';
}

/// What lies in the fast tier comes first, since earlier rules get the budget.
void write_rules(JsonWriter& out, const plan::Plan& plan, const plan::DecisionLog& log, bool in_fast_tier) {
    log.for_each([&](const Decision& decision) {
        const Decision* on_nodes = last_like(log, decision, false);
        const Decision* on_tier = last_like(log, decision, true);
        if (&decision != (on_nodes != nullptr ? on_nodes : on_tier) || decision.site == SiteId{}) return;
        const plan::Rule& rule = plan.rules[decision.rule];
        const plan::Array<plan::Level>& levels = rule.placement.tiering.levels;
        const std::string_view fast = !levels.empty() && levels[0].resource == plan::Resource::kHbm ? "hbm" : "dram";
        const bool is_fast = on_tier != nullptr && on_tier->place.data() == fast;
        const std::string_view place = on_nodes != nullptr ? on_nodes->place.data() : "pool";
        if (is_fast != in_fast_tier || (place == "pool" && !is_fast)) return;

        if (on_nodes != nullptr) write_comment(out, *on_nodes);
        if (on_tier != nullptr) write_comment(out, *on_tier);
        write_selectors(out << "[[rule]]\n", rule, decision);
        out << "place = \"" << place << "\"\n";
        if (place != "replicate" && on_tier != nullptr) out << "nodes = \"" << on_tier->place.data() << "\"\n";
        if (place != "replicate" && is_fast) out << "spill = \"" << (fast == "hbm" ? "dram" : "pm") << "\"\n";
        out << (place == "interleave" ? "huge_pages = true\n\n" : "\n");
    });
}

}  // namespace

Journal::Journal(const features::Context& context, features::Budgets& budgets)
    : context_(context), budgets_(budgets), started_(os::now()) {}

const site::SymbolTable* Journal::symbols_of(const site::Image& image) {
    for (const Symbols& known : symbols_) {
        if (&known.image == &image) return &known.table;
    }
    auto* symbols = metadata::create<Symbols>(image);
    if (symbols == nullptr) return nullptr;
    symbols->table.load((Path() << image.path()).c_str(), image.identity());
    symbols_.add(*symbols);
    return &symbols->table;
}

Journal::Name Journal::name_of(const object::Object& object) {
    Name name;
    if (object.name != nullptr)
        return name << (object.source == Source::kFile ? match::base_name(object.name) : object.name);
    if (object.site == nullptr || object.site->stack.depth == 0) return name << "other blocks";
    for (const site::python::Line* line : object.site->python) {
        if (line->kind == match::PythonCode::kOwn) return name << match::base_name(line->file) << ':' << line->number;
    }
    const auto look_up = [&] {
        for (const site::Frame* frame : object.site->stack.view()) {
            const site::SymbolTable* symbols = symbols_of(frame->module.image);
            bool is_named = false;
            if (symbols == nullptr) return;
            symbols->for_each_name(frame->offset() - 1, [&](std::string_view symbol) {
                const match::FunctionName function(symbol);
                if (!std::exchange(is_named, true) && !is_plumbing(function.plain())) name << function.plain();
            });
            if (!is_named)
                name << match::base_name(frame->module.image.path()) << "+0x"
                     << hexadecimal(frame->offset(), false).view();
            if (!name.view().empty()) return;
        }
    };
    os::run_with_own_descriptors([&] { naming_stack_.run(look_up); });
    return name.view().empty() ? name << "other blocks" : name;
}

void Journal::record(const object::Object& example, Bytes bytes, std::string_view place, std::string_view why) {
    Decision decision{.time = os::now() - started_,
                      .site = example.site != nullptr ? example.site->id : SiteId{},
                      .bytes = bytes,
                      .rule = static_cast<std::uint32_t>(*example.rule),
                      .process = os::process_id(),
                      .source = static_cast<std::uint8_t>(example.source),
                      .has_hoard = example.site != nullptr && Hoarding::holds_much(*example.site)};
    store(decision.object, name_of(example).view());
    store(decision.place, place);
    store(decision.why, why);
    context_.job.for_each_ledger([&](const job::Ledger& ledger) { ledger.decisions().add(decision); });
    budgets_.budget().status().show(decision);
    os::run_with_own_descriptors([&] { save(false); });
}

void Journal::save(bool is_last) {
    const plan::Learning& learning = context_.plan.learning;
    if (learning.path.empty()) return;
    const TryLock lock(is_saving_);
    if (!lock) return;
    const auto write = [&](const os::File& file, os::Error& error) {
        const auto take = [&](std::string_view piece) { error = error != 0 ? error : file.write(piece); };
        error = file.error();
        JsonWriter out(take);
        for (const char letter : learning.before.view()) out << letter;
        write_rules(out, context_.plan, context_.job.all().decisions(), true);
        write_rules(out, context_.plan, context_.job.all().decisions(), false);
        for (const char letter : learning.after.view()) out << letter;
        out.flush();
    };
    saving_stack_.run([&] {
        const job::OutputPath path = context_.job.expand(learning.path.view());
        if (!context_.job.is_first_rank() && !path.tells_ranks_apart) return;
        const os::Error error = os::replace_file(path.text.view(), is_last, write);
        if (error != 0 && !std::exchange(has_failed_, true))
            os::say("cannot write the learned policy ", path.text.view(), ": ", Cause{error});
    });
}

void Journal::write(JsonWriter& json, const plan::DecisionLog& log, std::size_t rule) {
    json << ",\n      \"decisions\": [";
    std::string_view separator;
    log.for_each([&](const Decision& decision) {
        if (decision.rule != rule) return;
        json << std::exchange(separator, ",") << "\n        {\"seconds\": " << seconds(decision.time);
        json << ", \"pid\": " << decision.process << ", \"object\": " << String{decision.object.data()};
        json << ", \"source\": \"" << plan::name_of(static_cast<Source>(decision.source));
        json << "\", \"site\": \"" << hexadecimal(static_cast<std::uint64_t>(decision.site), true).view();
        json << "\", \"bytes\": " << decision.bytes << ", \"place\": \"" << decision.place.data();
        json << "\", \"why\": " << String{decision.why.data()} << '}';
    });
    json << "],\n      \"unlisted_decisions\": " << log.dropped();
}

}  // namespace memplace::automatic

// Records the decisions of `auto`: in the job's ledgers, for `memplace status`, and as a policy for the next run.
#pragma once

#include "interposer/features/budget/feature.h"
#include "interposer/features/feature.h"
#include "interposer/os/aside.h"
#include "interposer/site/symbol_table.h"

namespace memplace::automatic {

class Journal {
public:
    Journal(const features::Context& context, features::Budgets& budgets);

    /// For the helper thread alone. `example` is one of the objects that the decision is about.
    void record(const object::Object& example, Bytes bytes, std::string_view place, std::string_view why);
    /// Writes the learned policy, if one is wanted from this process. Safe in a signal handler.
    void save(bool is_last);

    /// The member "decisions" of a rule in the summary.
    static void write(features::JsonWriter& json, const plan::DecisionLog& log, std::size_t rule);

private:
    struct Symbols {
        const site::Image& image;
        site::SymbolTable table;
        Symbols* next;
    };
    using Name = Text<std::tuple_size_v<decltype(plan::Decision::object)> - 1>;

    Name name_of(const object::Object& object);
    const site::SymbolTable* symbols_of(const site::Image& image);

    const features::Context& context_;
    features::Budgets& budgets_;
    Nanoseconds started_;
    Chain<Symbols> symbols_;
    os::SpareStack naming_stack_;
    os::SpareStack saving_stack_;
    std::atomic<bool> is_saving_{false};
    bool has_failed_ = false;
};

}  // namespace memplace::automatic

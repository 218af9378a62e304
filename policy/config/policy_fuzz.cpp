// Any text is a policy that can be fitted to a machine, or an InputError with a line. So is any pasted function.

#include "policy/base/error.h"
#include "policy/base/fuzzing.h"
#include "policy/config/fit.h"
#include "policy/config/function_pattern.h"
#include "policy/config/hidden_rules.h"

namespace memplace::fuzzing {

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    static const topology::Machine machine = topology::load_machine("");
    const std::string_view text = text_of(data, size);
    try {
        expect(!config::parse_function(text.substr(0, text.find('\n'))).empty(), "a function has a name");
    } catch (const InputError& error) {
        expect(*error.what() != '\0', "an error has a cause");
    }
    try {
        const config::Policy policy = config::parse_policy(text, "p");
        config::hidden_rules(policy);
        plan::Builder builder;
        config::fit(policy, machine, {}, builder);
    } catch (const InputError& error) {
        expect(std::string_view(error.what()).starts_with("p:"), "an error names the file and line");
    }
    return 0;
}

}  // namespace memplace::fuzzing

// Lays a plan out in one block of memory. The preload must not use it: it allocates, and throws InputError.
#pragma once

#include <cstdlib>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "policy/plan/plan.h"

namespace memplace::plan {

class Builder {
public:
    Builder();

    /// The plan, and all that it points at, stay at their addresses while the builder lives.
    Plan& plan() { return *static_cast<Plan*>(memory_.get()); }

    /// Gives `array` that many new elements to fill in. Throws InputError beyond kMaxPlanSize.
    template <typename Element>
    std::span<Element> extend(Array<Element>& array, std::size_t count) {
        const std::span elements(static_cast<Element*>(take(count * sizeof(Element))), count);
        std::uninitialized_default_construct(elements.begin(), elements.end());
        array.point_at(elements);
        return elements;
    }

    template <typename Element>
    void set(Array<Element>& array, const std::vector<Element>& values) {
        std::copy(values.begin(), values.end(), extend(array, values.size()).begin());
    }
    void set(Text& text, std::string_view value);
    void set(Array<Text>& texts, const std::vector<std::string>& values);

    /// The finished plan as text: see encoding.h.
    std::string encoded();

private:
    void* take(Bytes size);

    std::unique_ptr<void, void (*)(void*)> memory_;
};

}  // namespace memplace::plan

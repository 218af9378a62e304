target_sources(memplace-runtime PRIVATE
    code/copyable.cpp
    code/module_code.cpp
    pace/entries.cpp
    pace/pace.cpp
    sample/sampling.cpp
    sample/stall_estimator.cpp
    signals/masks.cpp
    signals/signals.cpp
    signals/stacks.cpp
    signals/thread_state.cpp)

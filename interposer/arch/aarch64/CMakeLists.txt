target_sources(memplace-runtime PRIVATE
    code/hook.cpp
    code/system_calls.cpp
    sample/look_ahead.cpp
    sample/stepper.cpp
    signals/frame.cpp
    steer/rewriter.cpp)
target_sources(memplace-os-core PRIVATE os/syscall.cpp)
target_sources(memplace-stream PRIVATE stream/copiers.cpp)

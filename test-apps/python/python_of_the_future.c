// Exports what python_host calls, under a version of CPython that does not exist, and allocates 5 MB.
#include <stdlib.h>

// NOLINTBEGIN(*-reserved-identifier,*-naming): these are the interpreter's names
const unsigned long Py_Version = 0x036300f0;

void Py_Initialize(void) {}
void Py_Finalize(void) {}

int _PyEval_EvalFrameDefault(void) {
    free(malloc(5000000));
    return 0;
}

int PyRun_SimpleString(const char* text) {
    return _PyEval_EvalFrameDefault() != 0 || text == NULL;
}
// NOLINTEND(*-reserved-identifier,*-naming)

// Long work, done without the GIL.

#ifndef RUNNEL_BINDINGS_PYTHON_UNLOCKED_H_
#define RUNNEL_BINDINGS_PYTHON_UNLOCKED_H_

#include <atomic>
#include <functional>

namespace runnel::python {

// Before Unlocked().
void ImportSignals();

// Calls `work` with the GIL released, and throws what it throws. Where Ctrl-C would raise
// KeyboardInterrupt, which is on the main thread under Python's default handler, it also sets the
// flag that `work` gets, and that exception is then raised here. Elsewhere the flag is null.
void Unlocked(const std::function<void(const std::atomic<bool>* interrupted)>& work);

}  // namespace runnel::python

#endif  // RUNNEL_BINDINGS_PYTHON_UNLOCKED_H_

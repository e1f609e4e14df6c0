#include "bindings/python/unlocked.h"

#include <nanobind/nanobind.h>
#include <pthread.h>
#include <unistd.h>

#include <csignal>
#include <exception>

namespace runnel::python {
namespace {

namespace nb = nanobind;

// Set once, and never released, since Python may be gone before static destructors run.
nb::handle get_handler;
nb::handle default_handler;

pthread_t main_thread;
std::atomic<bool> interrupted = false;

// Python's own handler only takes note of a signal, which nothing looks at during a Run. While one
// of these lives, another handler stands in for it.
class InterruptWatch {
 public:
  InterruptWatch()
      : active_(pthread_equal(pthread_self(), main_thread) != 0 &&
                get_handler(SIGINT).is(default_handler)) {
    if (!active_) return;
    interrupted = false;
    struct sigaction action{};
    action.sa_handler = [](int) {
      interrupted = true;
      PyErr_SetInterrupt();
    };
    action.sa_flags = SA_ONSTACK;
    sigaction(SIGINT, &action, &previous_);
  }
  ~InterruptWatch() {
    if (active_) sigaction(SIGINT, &previous_, nullptr);
  }
  InterruptWatch(const InterruptWatch&) = delete;
  InterruptWatch& operator=(const InterruptWatch&) = delete;

  const std::atomic<bool>* flag() const { return active_ ? &interrupted : nullptr; }

 private:
  const bool active_;
  struct sigaction previous_{};
};

// Once Python is exiting, it ends a daemon thread that asks for the GIL by unwinding its stack.
// That would abort the process at the first noexcept function, so such a thread sleeps instead.
void Relock(PyThreadState* state) {
  try {
    PyEval_RestoreThread(state);
  } catch (...) {
    while (true) pause();
  }
}

void RaisePendingSignal() {
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

}  // namespace

void ImportSignals() {
  // `signal` wraps these in Python code that takes a microsecond.
  const nb::module_ signals = nb::module_::import_("_signal");
  get_handler = nb::getattr(signals, "getsignal").release();
  default_handler = nb::getattr(signals, "default_int_handler").release();
  main_thread =
      nb::cast<pthread_t>(nb::module_::import_("threading").attr("main_thread")().attr("ident"));
  pthread_atfork(nullptr, nullptr, [] { main_thread = pthread_self(); });
}

void Unlocked(const std::function<void(const std::atomic<bool>*)>& work) {
  std::exception_ptr failure;
  {
    const InterruptWatch watch;
    RaisePendingSignal();  // One that came just before the watch.
    PyThreadState* const state = PyEval_SaveThread();
    try {
      work(watch.flag());
    } catch (const std::exception&) {
      failure = std::current_exception();
    }
    Relock(state);
  }
  RaisePendingSignal();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace runnel::python

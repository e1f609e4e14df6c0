#include "kernels/dnnl/library.h"

#include <dlfcn.h>

#include <string>

#include "core/fork_watch.h"

namespace runnel::internal {
namespace {

// It is found along the run path. The name is our own, since a system's libdnnl has other threads.
constexpr char kFile[] = "librunnel_dnnl.so.3";

// The package's copy has a prefix on its symbols, and the one that Bazel's programs load has none.
template <class Function>
bool Find(void* library, const std::string& name, Function*& function) {
  void* address = dlsym(library, ("runnel_" + name).c_str());
  if (address == nullptr) address = dlsym(library, name.c_str());
  function = reinterpret_cast<Function*>(address);
  return address != nullptr;
}

bool Load() {
  void* const library = dlopen(kFile, RTLD_NOW | RTLD_LOCAL);
  bool found = library != nullptr;
#define RUNNEL_FIND(name) found = found && Find(library, #name, dnnl::name);
  RUNNEL_DNNL_FUNCTIONS(RUNNEL_FIND)
#undef RUNNEL_FIND
  dlerror();  // Clears our failures, which the host would take for its own.
  return found;
}

}  // namespace

bool LoadOneDnn() {
  const ForkDelay delay;
  static const bool loaded = Load();
  return loaded;
}

}  // namespace runnel::internal

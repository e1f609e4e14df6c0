#include "kernels/dnnl/permission.h"

#include <sys/mman.h>

namespace runnel::internal {
namespace {

// It does as oneDNN would, since a refusal inside oneDNN may come as late as a kernel's first run.
// The answer is not kept: a host may lock itself down at any time.
bool MayExecuteMemory() {
  void* const page = mmap(nullptr, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (page == MAP_FAILED) return false;
  const bool allowed = mprotect(page, 1, PROT_READ | PROT_WRITE | PROT_EXEC) == 0;
  munmap(page, 1);
  return allowed;
}

}  // namespace

bool OneDnnIsPermitted() { return MayExecuteMemory(); }

}  // namespace runnel::internal

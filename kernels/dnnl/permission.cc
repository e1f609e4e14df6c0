#include "kernels/dnnl/permission.h"

#include <sys/mman.h>

#include <optional>

#include "core/cpu.h"
#include "core/fork_watch.h"
#include "kernels/dnnl/library.h"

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

// oneDNN takes a cap only before its first use, which a host that shares it may have made already.
bool KeepsToIsaCap() {
  const std::optional<Isa> cap = IsaCap();
  if (!cap) return true;
  const ForkDelay delay;
  constexpr dnnl_cpu_isa_t kCaps[] = {dnnl_cpu_isa_sse41, dnnl_cpu_isa_avx2,
                                      dnnl_cpu_isa_avx512_core, dnnl_cpu_isa_avx512_core_vnni,
                                      dnnl_cpu_isa_avx512_core_bf16};
  static const bool keeps = [most = kCaps[static_cast<int>(*cap)]] {
    dnnl::dnnl_set_max_cpu_isa(most);
    return dnnl::dnnl_get_effective_cpu_isa() <= most;
  }();
  return keeps;
}

}  // namespace

bool OneDnnIsPermitted() { return MayExecuteMemory() && LoadOneDnn() && KeepsToIsaCap(); }

}  // namespace runnel::internal

// Lets libFuzzer steer code that GCC compiled. GCC calls a hook in each basic block, which
// libFuzzer no longer takes, so this counts the edges itself, in the section that libFuzzer reads.

#include <cstddef>
#include <cstdint>

namespace {

constexpr size_t kCounters = size_t{1} << 17;
[[gnu::section("__libfuzzer_extra_counters")]] uint8_t counters[kCounters];
size_t previous = 0;

}  // namespace

// NOLINTNEXTLINE(clang-diagnostic-reserved-identifier)
extern "C" void __wrap___sanitizer_cov_trace_pc() {
  constexpr uint64_t kOddMultiplier = 0x9e3779b97f4a7c15;
  const uintptr_t address = reinterpret_cast<uintptr_t>(__builtin_return_address(0)) -
                            reinterpret_cast<uintptr_t>(counters);
  const size_t block = address * kOddMultiplier >> 40;
  ++counters[(block ^ previous) % kCounters];
  previous = block >> 1;
}

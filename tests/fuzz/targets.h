#ifndef RUNNEL_TESTS_FUZZ_TARGETS_H_
#define RUNNEL_TESTS_FUZZ_TARGETS_H_

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "runnel/testing.h"

namespace runnel::testing {

struct FuzzTarget {
  std::vector<std::string> (*seeds)();
  void (*run)(std::string_view bytes);  // It may throw Error, with any code but kInternal.
  // If set, and true, it has changed `bytes` in a way that knows their structure.
  bool (*mutate)(std::string& bytes, uint32_t seed) = nullptr;
};

std::map<std::string, FuzzTarget> ReaderTargets();
FuzzTarget GraphTarget();
FuzzTarget ImageTarget();

// With little memory, so that a large request is a quick error.
const Runtime& FuzzRuntime();

}  // namespace runnel::testing

#endif  // RUNNEL_TESTS_FUZZ_TARGETS_H_

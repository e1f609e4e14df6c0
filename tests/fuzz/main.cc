// libFuzzer's entry points. RUNNEL_FUZZ names the target, and RUNNEL_CORPUS a folder to seed.

#include <cstdlib>
#include <fstream>
#include <iostream>

#include "tests/fuzz/targets.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t room);

namespace {

runnel::testing::FuzzTarget target;

}  // namespace

const runnel::Runtime& runnel::testing::FuzzRuntime() {
  static const Runtime runtime({.threads = 1, .memory_limit = 16 << 20});
  return runtime;
}

#pragma GCC visibility push(default)

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  auto targets = runnel::testing::ReaderTargets();
  targets["graph"] = runnel::testing::GraphTarget();
  targets["image"] = runnel::testing::ImageTarget();
  const char* const name = std::getenv("RUNNEL_FUZZ");
  if (name == nullptr || !targets.contains(name)) {
    for (const auto& [known, unused] : targets) std::cerr << "RUNNEL_FUZZ=" << known << '\n';
    std::exit(EXIT_FAILURE);
  }
  target = targets[name];
  if (const char* corpus = std::getenv("RUNNEL_CORPUS")) {
    int number = 0;
    for (const std::string& seed : target.seeds()) {
      std::ofstream(std::string(corpus) + "/seed" + std::to_string(number++), std::ios::binary)
          << seed;
    }
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  try {
    target.run({reinterpret_cast<const char*>(data), size});
  } catch (const runnel::Error& error) {
    if (error.code() == runnel::ErrorCode::kInternal) throw;
  }
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t room, uint32_t seed) {
  std::string bytes(data, data + size);
  if (target.mutate == nullptr || !target.mutate(bytes, seed) || bytes.size() > room)
    return LLVMFuzzerMutate(data, size, room);
  return bytes.copy(reinterpret_cast<char*>(data), room);
}

#pragma GCC visibility pop

#ifndef RUNNEL_CORE_BELL_H_
#define RUNNEL_CORE_BELL_H_

#include <atomic>
#include <chrono>
#include <cstdint>

#include "absl/functional/function_ref.h"

namespace runnel::internal {

// Where threads sleep until they are wanted. Unlike a condition variable it needs no lock, and one
// system call wakes a chosen number of them. Thread-safe.
class Bell {
 public:
  // A set of bits. A ring wakes only sleepers whose tones it shares.
  using Tones = uint32_t;
  static constexpr Tones kAnyTone = ~Tones{0};

  // Sleeps unless `ready()`, until a ring or `alarm`, and perhaps less. Whoever makes `ready()`
  // true does so with a sequentially consistent write, and then rings.
  void Sleep(Tones tones, std::chrono::steady_clock::time_point alarm,
             absl::FunctionRef<bool()> ready);

  // Wakes up to `count` sleepers, and returns how many. With none asleep it costs one read.
  int Ring(Tones tones, int count);

  // Never too few, and too many only for a moment.
  int sleepers() const { return sleepers_.load(); }

 private:
  std::atomic<uint32_t> rings_ = 0;
  std::atomic<int> sleepers_ = 0;
};

}  // namespace runnel::internal

#endif  // RUNNEL_CORE_BELL_H_

#ifndef RUNNEL_KERNELS_RANDOM_PHILOX_H_
#define RUNNEL_KERNELS_RANDOM_PHILOX_H_

#include <array>
#include <cstdint>

namespace runnel::internal {

// The counter-based generator Philox4x32-10 (Salmon et al., 2011), as a stream of 32-bit words.
class Philox {
 public:
  Philox(uint64_t key, uint64_t counter_low, uint64_t counter_high)
      : key_(key), low_(counter_low), high_(counter_high) {}

  // Moves on by `blocks` of four words.
  void Skip(uint64_t blocks) {
    low_ += blocks;
    if (low_ < blocks) ++high_;
  }

  uint32_t Next() {
    if (used_ == block_.size()) Refill();
    return block_[used_++];
  }

  // Two words, the first as the lower half.
  uint64_t Next64() {
    const uint64_t lower = Next();
    return lower | uint64_t{Next()} << 32;
  }

 private:
  static constexpr int kRounds = 10;
  static constexpr uint64_t kMultipliers[] = {0xD2511F53, 0xCD9E8D57};
  static constexpr uint32_t kKeySteps[] = {0x9E3779B9, 0xBB67AE85};

  static uint32_t Lower(uint64_t x) { return static_cast<uint32_t>(x); }
  static uint32_t Upper(uint64_t x) { return static_cast<uint32_t>(x >> 32); }

  void Refill() {
    block_ = {Lower(low_), Upper(low_), Lower(high_), Upper(high_)};
    for (uint32_t round = 0; round < kRounds; ++round) {
      const uint64_t a = kMultipliers[0] * block_[0];
      const uint64_t b = kMultipliers[1] * block_[2];
      block_ = {Upper(b) ^ block_[1] ^ (Lower(key_) + round * kKeySteps[0]), Lower(b),
                Upper(a) ^ block_[3] ^ (Upper(key_) + round * kKeySteps[1]), Lower(a)};
    }
    used_ = 0;
    Skip(1);
  }

  uint64_t key_;
  uint64_t low_;
  uint64_t high_;
  std::array<uint32_t, 4> block_ = {};
  size_t used_ = 4;
};

}  // namespace runnel::internal

#endif  // RUNNEL_KERNELS_RANDOM_PHILOX_H_

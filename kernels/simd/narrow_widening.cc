// Narrow products for any processor: B is widened in registers, half a word at a time. They gain
// mostly by reading less memory.

#include "kernels/simd/narrow_tiles.h"

namespace runnel::internal::RUNNEL_ISA {
namespace {

// A stays float32.
struct WidenedBFloat16 {
  static constexpr int kParts = 2;
  static constexpr auto kFinish = FinishFloats;

  RUNNEL_INLINE static Words Part(Words b, int part) {
    return part == 0 ? reinterpret_cast<Words>(reinterpret_cast<UnsignedWords>(b) << 16)
                     : b & ~0xFFFF;
  }

  RUNNEL_INLINE static void Add(Words& sum, Words a, Words b) {
    Vec total = reinterpret_cast<Vec>(sum);
    AddScaled(total, reinterpret_cast<Vec>(a), reinterpret_cast<Vec>(b));
    sum = reinterpret_cast<Words>(total);
  }
};

// Both sides as int16, since the instructions that multiply bytes overflow.
struct WidenedInt8 {
  static constexpr int kParts = 2;
  static constexpr auto kFinish = FinishUnits;

  RUNNEL_INLINE static Words Part(Words b, int part) {
    return part == 0 ? WidenBytes<0>(b) : WidenBytes<1>(b);
  }

  RUNNEL_INLINE static void Add(Words& sum, Words a, Words b) { AddShortProducts(sum, a, b); }
};

}  // namespace

extern const NarrowKernel kWidenedBFloat16 = {.a_words = 2,
                                              .tile_rows = kTileRows,
                                              .gain = 1,
                                              .convert = CopyRows,
                                              .multiply = MultiplyInVectors<WidenedBFloat16>,
                                              .narrow_panel = RoundPanel};

extern const NarrowKernel kWidenedInt8 = {.a_words = 2,
                                          .tile_rows = kTileRows,
                                          .gain = 1,
                                          .convert = QuantizeToShorts,
                                          .multiply = MultiplyInVectors<WidenedInt8>,
                                          .narrow_panel = QuantizePanel};

}  // namespace runnel::internal::RUNNEL_ISA

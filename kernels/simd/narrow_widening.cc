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
    MultiplyAdd(total, reinterpret_cast<Vec>(a), reinterpret_cast<Vec>(b));
    sum = reinterpret_cast<Words>(total);
  }
};

// Both sides as int16, since the instruction that multiplies bytes saturates.
struct WidenedInt8 {
  static constexpr int kParts = 2;
  static constexpr auto kFinish = FinishUnits;

  using Bytes = int8_t __attribute__((vector_size(sizeof(Words))));
  using Shorts = int16_t __attribute__((vector_size(sizeof(Words))));

  template <int kPart, int... kByte>
  RUNNEL_INLINE static Words Widen(Bytes b, std::integer_sequence<int, kByte...> /*bytes*/) {
    const Bytes doubled =
        __builtin_shufflevector(b, b, (kByte / 4 * 4 + 2 * kPart + kByte / 2 % 2)...);
    return reinterpret_cast<Words>(reinterpret_cast<Shorts>(doubled) >> 8);
  }

  RUNNEL_INLINE static Words Part(Words b, int part) {
    constexpr auto kBytes = std::make_integer_sequence<int, sizeof(Bytes)>();
    const auto bytes = reinterpret_cast<Bytes>(b);
    return part == 0 ? Widen<0>(bytes, kBytes) : Widen<1>(bytes, kBytes);
  }

  RUNNEL_INLINE static void Add(Words& sum, Words a, Words b) {
#if defined(__AVX2__)
    Words products;
    asm("vpmaddwd %3, %2, %1; vpaddd %1, %0, %0" : "+v"(sum), "=&v"(products) : "v"(a), "v"(b));
#else
    sum += reinterpret_cast<Words>(
        _mm_madd_epi16(reinterpret_cast<__m128i>(a), reinterpret_cast<__m128i>(b)));
#endif
  }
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

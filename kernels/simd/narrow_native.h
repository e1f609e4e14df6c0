// The narrow products of processors that have instructions for them, in terms of those
// instructions, so that a test can put an emulation in their place. Instructions has:
//
//   Round(x)                The nearest bfloat16s, as a vector of uint16.
//   AddBytes(sum, a, b)     Adds the products of the DotBytes of `a` and the signed bytes of `b`.
//   AddPairs(sum, a, b)     Adds the products of their bfloat16s, as floats.
//   Unit<kUnits>            For matrix_tiles.h: the first of those if kUnits, else the second.
//
// The lanes of `a` are all alike. Only the matrix kernels need the Unit.

#ifndef RUNNEL_KERNELS_SIMD_NARROW_NATIVE_H_
#define RUNNEL_KERNELS_SIMD_NARROW_NATIVE_H_

#include "kernels/simd/matrix_tiles.h"
#include "kernels/simd/narrow_tiles.h"

namespace runnel::internal::RUNNEL_ISA {

using Halves = uint16_t __attribute__((vector_size(sizeof(Vec) / 2)));

template <class Instructions>
class NativeKernels {
  template <bool kUnits>
  struct Dot {
    static constexpr int kParts = 1;
    static constexpr auto kFinish = kUnits ? FinishUnits : FinishFloats;

    RUNNEL_INLINE static Words Part(Words b, int /*part*/) { return b; }
    RUNNEL_INLINE static void Add(Words& sum, Words a, Words b) {
      kUnits ? Instructions::AddBytes(sum, a, b) : Instructions::AddPairs(sum, a, b);
    }
  };

  template <bool kUnits>
  struct Unit : Instructions::template Unit<kUnits> {
    static constexpr int kRows = 16;
    static constexpr auto kFinish = Dot<kUnits>::kFinish;
  };

  static void RoundRows(const FloatRows& from, const NarrowRows& to) {
    for (int64_t row = 0; row < to.count; ++row) {
      ConvertRow<uint16_t>(from, to, row, [](uint16_t* at, Vec x) RUNNEL_ALWAYS {
        const Halves rounded = Instructions::Round(x);
        __builtin_memcpy(at, &rounded, sizeof(rounded));
      });
    }
  }

 public:
  static constexpr NarrowKernel kVectorBFloat16 = {.a_words = 1,
                                                   .tile_rows = kTileRows,
                                                   .gain = 2,
                                                   .convert = RoundRows,
                                                   .multiply = MultiplyInVectors<Dot<false>>,
                                                   .narrow_panel = RoundPanel};

  static constexpr NarrowKernel kVectorInt8 = {.a_words = 1,
                                               .tile_rows = kTileRows,
                                               .gain = 3.5,
                                               .convert = QuantizeToBytes,
                                               .multiply = MultiplyInVectors<Dot<true>>,
                                               .narrow_panel = QuantizePanel};

  static constexpr NarrowKernel kMatrixBFloat16 = {.a_words = 1,
                                                   .tile_rows = kLanes,
                                                   .gain = 5,
                                                   .convert = RoundRows,
                                                   .multiply = MultiplyInTiles<Unit<false>>,
                                                   .narrow_panel = RoundPanel};

  static constexpr NarrowKernel kMatrixInt8 = {.a_words = 1,
                                               .tile_rows = kLanes,
                                               .gain = 8,
                                               .convert = QuantizeToBytes,
                                               .multiply = MultiplyInTiles<Unit<true>>,
                                               .narrow_panel = QuantizePanel};
};

}  // namespace runnel::internal::RUNNEL_ISA

#endif  // RUNNEL_KERNELS_SIMD_NARROW_NATIVE_H_

#include "tests/kernels/dense/emulated_kernels.h"

#include "kernels/simd/narrow_native.h"

namespace runnel::internal::avx512 {
namespace {

struct Emulation {
  static Halves Round(Vec x) { return __builtin_convertvector(RoundToBFloat16(x), Halves); }

  [[gnu::noinline]] static void AddBytes(Words& sum, Words a, Words b) {
    for (int shift = 0; shift < 32; shift += 8)
      sum += (a >> shift & 0xFF) * (((b >> shift & 0xFF) ^ 0x80) - 0x80);
  }

  [[gnu::noinline]] static void AddPairs(Words& sum, Words a, Words b) {
    const auto half = [](Words x, int shift) {
      return reinterpret_cast<Vec>(reinterpret_cast<UnsignedWords>(x) >> shift << 16);
    };
    sum = reinterpret_cast<Words>(reinterpret_cast<Vec>(sum) + half(a, 16) * half(b, 16) +
                                  half(a, 0) * half(b, 0));
  }

  template <bool kUnits>
  struct Unit {
    template <int kTile>
    void Zero() {
      for (Words& row : tiles[kTile]) row = Words{};
    }

    template <int kTile>
    void Load(const int32_t* from, int64_t stride) {
      for (int r = 0; r < kLanes; ++r)
        __builtin_memcpy(&tiles[kTile][r], from + r * stride, sizeof(Words));
    }

    template <int kTile>
    void Store(int32_t* to, int64_t stride) {
      for (int r = 0; r < kLanes; ++r)
        __builtin_memcpy(to + r * stride, &tiles[kTile][r], sizeof(Words));
    }

    template <int kSums, int kA, int kB>
    void Add() {
      for (int r = 0; r < kLanes; ++r) {
        for (int k = 0; k < kLanes; ++k)
          (kUnits ? AddBytes : AddPairs)(tiles[kSums][r], tiles[kA][r][k] + Words{}, tiles[kB][k]);
      }
    }

    Words tiles[8][kLanes];
  };
};

using Kernels = NativeKernels<Emulation>;

}  // namespace

const NarrowKernel kEmulatedBFloat16[] = {Kernels::kVectorBFloat16, Kernels::kMatrixBFloat16};
const NarrowKernel kEmulatedInt8[] = {Kernels::kVectorInt8, Kernels::kMatrixInt8};

}  // namespace runnel::internal::avx512

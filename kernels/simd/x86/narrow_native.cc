// VNNI, AVX-512's bfloat16, and AMX. They are written as assembly, so that the compiler can use
// none of them elsewhere in a copy that any processor with AVX-512 runs.

#if defined(__AVX512F__)

#include "kernels/simd/narrow_native.h"

namespace runnel::internal::RUNNEL_ISA {
namespace {

// The operand of LDTILECFG.
struct alignas(64) TileShapes {
  uint8_t palette = 1;
  uint8_t start_row = 0;
  uint8_t reserved[14] = {};
  uint16_t row_bytes[16] = {64, 64, 64, 64, 64, 64, 64, 64};
  uint8_t rows[16] = {16, 16, 16, 16, 16, 16, 16, 16};
};
static_assert(sizeof(TileShapes) == 64);

constexpr TileShapes kTileShapes;

struct Instructions {
  RUNNEL_INLINE static Halves Round(Vec x) {
    Halves rounded;
    asm("vcvtneps2bf16 %1, %0" : "=v"(rounded) : "v"(x));
    return rounded;
  }

  RUNNEL_INLINE static void AddBytes(Words& sum, Words a, Words b) {
    asm("vpdpbusd %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
  }

  RUNNEL_INLINE static void AddPairs(Words& sum, Words a, Words b) {
    asm("vdpbf16ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
  }

  // The tiles are released after each block, since the thread may be the host's.
  template <bool kUnits>
  struct Unit {
    Unit() { asm volatile("ldtilecfg %0" : : "m"(kTileShapes)); }
    ~Unit() { asm volatile("tilerelease"); }
    Unit(const Unit&) = delete;
    Unit& operator=(const Unit&) = delete;

    template <int kTile>
    RUNNEL_INLINE void Zero() {
      asm volatile("tilezero %%tmm%c0" : : "i"(kTile));
    }

    template <int kTile>
    RUNNEL_INLINE void Load(const int32_t* from, int64_t stride) {
      asm volatile("tileloadd (%0,%1,4), %%tmm%c2"
                   :
                   : "r"(from), "r"(stride), "i"(kTile)
                   : "memory");
    }

    template <int kTile>
    RUNNEL_INLINE void Store(int32_t* to,
                             int64_t stride) {  // NOLINT(readability-non-const-parameter)
      asm volatile("tilestored %%tmm%c2, (%0,%1,4)"
                   :
                   : "r"(to), "r"(stride), "i"(kTile)
                   : "memory");
    }

    template <int kSums, int kA, int kB>
    RUNNEL_INLINE void Add() {
      if constexpr (kUnits) {
        asm volatile("tdpbusd %%tmm%c2, %%tmm%c1, %%tmm%c0" : : "i"(kSums), "i"(kA), "i"(kB));
      } else {
        asm volatile("tdpbf16ps %%tmm%c2, %%tmm%c1, %%tmm%c0" : : "i"(kSums), "i"(kA), "i"(kB));
      }
    }
  };
};

using Kernels = NativeKernels<Instructions>;

}  // namespace

extern const NarrowKernel kVectorBFloat16 = Kernels::kVectorBFloat16;
extern const NarrowKernel kVectorInt8 = Kernels::kVectorInt8;
extern const NarrowKernel kMatrixBFloat16 = Kernels::kMatrixBFloat16;
extern const NarrowKernel kMatrixInt8 = Kernels::kMatrixInt8;

}  // namespace runnel::internal::RUNNEL_ISA

#endif

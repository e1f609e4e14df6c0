// The interpreter of fused elementwise programs: one instruction at a time over a tile in L1.

#include "kernels/simd/functions.h"
#include "kernels/simd/leaves.h"

namespace runnel::internal::RUNNEL_ISA {
namespace {

// Walks along one row of a register. A single number is spread into a vector that is read again
// and again, so that one loop serves every mix of operands.
class Cursor {
 public:
  RUNNEL_INLINE Cursor(const MapRegister& source, int64_t row, Vec& spread)
      : at_(source.data + row * source.row_stride), step_(source.step * kLanes) {
    if (step_ != 0) return;
    spread = Splat(*at_);
    at_ = reinterpret_cast<const float*>(&spread);
  }

  template <class Access>
  RUNNEL_INLINE Vec Next(Access access) {
    const Vec value = access.Load(at_);
    at_ += step_;
    return value;
  }

 private:
  const float* at_;
  int64_t step_;
};

struct Tile {
  const MapInstruction& instruction;
  const MapRegister* registers;
  int64_t rows;
  int64_t columns;
};

template <class Function>
[[gnu::flatten]] void Apply(const Tile& tile) {
  constexpr Function kFunction;
  const MapInstruction& instruction = tile.instruction;
  const MapRegister* const registers = tile.registers;
  const MapRegister out = registers[instruction.out];
  for (int64_t row = 0, end = tile.rows; row < end; ++row) {
    Vec spread[3];
    float* const to = out.data + row * out.row_stride;
    const auto run = [&, count = tile.columns](auto... cursors) {
      ForEachVec(count, [&](int64_t i, auto access) {
        access.Store(to + i, reinterpret_cast<Vec>(kFunction(cursors.Next(access)...)));
      });
    };
    const Cursor a(registers[instruction.a], row, spread[0]);
    if constexpr (requires { kFunction(Vec()); }) {
      run(a);
    } else if constexpr (requires { kFunction(Vec(), Vec()); }) {
      run(a, Cursor(registers[instruction.b], row, spread[1]));
    } else {
      run(a, Cursor(registers[instruction.b], row, spread[1]),
          Cursor(registers[instruction.c], row, spread[2]));
    }
  }
}

struct Select {
  Vec operator()(Vec mask, Vec x, Vec y) const { return reinterpret_cast<Mask>(mask) < 0 ? x : y; }
};

struct Loops {
  void (*of[elementwise::kFunctionCount + 1])(const Tile&);
};

constexpr Loops kLoops = [] {
  Loops loops{};
  auto* next = loops.of + MapInstruction::kSelect;
  *next++ = Apply<Select>;
  elementwise::ForEachFunction([&]<class Function>(auto /*name*/, auto /*domain*/, Function,
                                                   int = 1) { *next++ = Apply<Function>; });
  return loops;
}();

}  // namespace

void Map(const MapInstruction* code, int count, const MapRegister* registers, int64_t rows,
         int64_t columns) {
  for (int i = 0; i < count; ++i) kLoops.of[code[i].function]({code[i], registers, rows, columns});
}

}  // namespace runnel::internal::RUNNEL_ISA

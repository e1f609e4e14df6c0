#include "kernels/engine/loop_nest.h"

#include <algorithm>

namespace runnel::internal {
namespace {

// Each loop at least doubles the number of positions.
constexpr int kMaxDepth = 64;

void Advance(LoopNest::Offsets& offsets, const LoopNest::Loop& loop, int64_t steps) {
  for (int k = 0; k < LoopNest::kMaxOperands; ++k) offsets[k] += steps * loop.step[k];
}

}  // namespace

Dims BroadcastStrides(const Shape& shape, int rank) {
  Dims strides(rank, 0);
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] != 1) strides[rank - shape.rank() + axis] = shape.size(axis + 1, shape.rank());
  }
  return strides;
}

LoopNest::LoopNest(const Shape& shape, std::span<const Dims> strides) {
  if (shape.size() == 0) {
    loops_.push_back({.size = 0});
    return;
  }
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] == 1) continue;
    Loop loop{.size = shape[axis]};
    for (size_t k = 0; k < strides.size(); ++k) loop.step[k] = strides[k][axis];
    Offsets whole = {};
    Advance(whole, loop, loop.size);
    if (!loops_.empty() && loops_.back().step == whole) {
      loops_.back() = {loops_.back().size * loop.size, loop.step};
    } else {
      loops_.push_back(loop);
    }
  }
  if (loops_.empty()) loops_.emplace_back();
}

int64_t LoopNest::size() const {
  int64_t positions = 1;
  for (const Loop& loop : loops_) positions *= loop.size;
  return positions;
}

LoopNest::Loop LoopNest::PopInner() {
  const Loop popped = loops_.back();
  loops_.pop_back();
  if (loops_.empty()) loops_.emplace_back();
  return popped;
}

bool LoopNest::MoveInward(int operand, int64_t step) {
  auto* const found =
      std::ranges::find_if(loops_, [&](const Loop& loop) { return loop.step[operand] == step; });
  if (found == loops_.end()) return false;
  std::rotate(found, found + 1, loops_.end());
  return true;
}

void LoopNest::ForEachRun(int64_t begin, int64_t end,
                          absl::FunctionRef<void(const Offsets&, int64_t)> visit) const {
  if (begin >= end) return;
  const int last = static_cast<int>(loops_.size()) - 1;
  const Loop* const loops = loops_.data();
  std::array<int64_t, kMaxDepth> index;
  Offsets offsets = {};
  int64_t rest = begin;
  for (int k = last; k >= 0; --k) {
    index[k] = rest < loops[k].size ? rest : rest % loops[k].size;
    rest = rest < loops[k].size ? 0 : rest / loops[k].size;
    Advance(offsets, loops[k], index[k]);
  }
  while (true) {
    const int64_t count = std::min(loops[last].size - index[last], end - begin);
    visit(offsets, count);
    begin += count;
    if (begin == end) return;
    Advance(offsets, loops[last], -std::exchange(index[last], 0));
    int k = last - 1;
    for (; index[k] + 1 == loops[k].size; --k) {
      Advance(offsets, loops[k], -std::exchange(index[k], 0));
    }
    ++index[k];
    Advance(offsets, loops[k], 1);
  }
}

}  // namespace runnel::internal

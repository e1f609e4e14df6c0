#include "kernels/dense/map.h"

#include <algorithm>

#include "kernels/dense/tuned.h"
#include "kernels/engine/loop_nest.h"

namespace runnel::internal {
namespace {

// Walks the output in 2-D tiles, over its dimensions merged as far as broadcasting allows.
class Mapper {
 public:
  Mapper(const OpBuilder& op, const Shape& shape, std::shared_ptr<const MapProgram> program)
      : program_(std::move(program)), operands_(op.input_count() + 1) {
    std::vector<Dims> strides(operands_, shape.Strides());
    for (int i = 0; i < op.input_count(); ++i)
      strides[i] = BroadcastStrides(op.shape(i), shape.rank());
    for (int axis = shape.rank() - 1; axis >= 0; --axis) {
      if (shape[axis] == 1) continue;
      Loop loop{shape[axis]};
      bool merges = !loops_.empty();
      for (int i = 0; i < operands_; ++i) {
        loop.steps.push_back(strides[i][axis]);
        merges = merges && loop.steps[i] == loops_.back().steps[i] * loops_.back().size;
      }
      if (merges) {
        loops_.back().size *= loop.size;
      } else {
        loops_.push_back(std::move(loop));
      }
    }
    if (loops_.empty()) loops_.push_back({1, Dims(operands_, 1)});
    if (loops_.size() == 1) loops_.push_back({1, Dims(operands_, 0)});

    const int64_t lanes = Simd().lanes;
    columns_ = std::min(loops_[0].size, MapProgram::kTileFloats);
    row_stride_ = RoundUp(columns_, lanes);
    rows_ = std::min(loops_[1].size, MapProgram::kTileFloats / row_stride_);
    across_ = CeilDiv(loops_[0].size, columns_);
    down_ = CeilDiv(loops_[1].size, rows_);
    tiles_ = across_ * down_ * (shape.size() / (loops_[0].size * loops_[1].size));
    tile_cost_ =
        program_->nanoseconds() * static_cast<double>(rows_ * (1 + CeilDiv(columns_, lanes)));
  }

  int64_t lane_floats() const {
    return RoundUp(program_->temporaries * rows_ * row_stride_, kFloatsPerLine);
  }
  double nanoseconds() const { return tile_cost_ * static_cast<double>(tiles_); }

  void operator()(const Call& call) const {
    if (tiles_ == 1) {
      Run(call, 0, 1, 0);
    } else {
      call.ParallelForLanes(tiles_, tile_cost_, [&](int64_t begin, int64_t end, int lane) {
        Run(call, begin, end, lane);
      });
    }
  }

 private:
  struct Loop {
    int64_t size;
    Dims steps = {};  // For each operand.
  };

  void Run(const Call& call, int64_t begin, int64_t end, int lane) const {
    MapRegister registers[MapProgram::kMaxRegisters];
    for (int t = 0; t < program_->temporaries; ++t) {
      registers[operands_ + t] = {
          call.scratch<float>() + lane * lane_floats() + t * rows_ * row_stride_, row_stride_, 1};
    }
    for (int64_t tile = begin; tile < end; ++tile) {
      for (int i = 0; i < operands_; ++i) {
        float* const data =
            i + 1 < operands_ ? const_cast<float*>(call.in<float>(i)) : call.out<float>(0);
        registers[i] = {data, loops_[1].steps[i], loops_[0].steps[i]};
      }
      const auto move = [&](const Loop& loop, int64_t by) {
        for (int i = 0; i < operands_; ++i) registers[i].data += by * loop.steps[i];
      };
      int64_t column = 0;
      int64_t row = 0;
      if (tile > 0) {
        move(loops_[0], column = tile % across_ * columns_);
        move(loops_[1], row = tile / across_ % down_ * rows_);
        int64_t rest = tile / across_ / down_;
        for (size_t outer = 2; rest > 0; rest /= loops_[outer++].size)
          move(loops_[outer], rest % loops_[outer].size);
      }
      program_->Run(registers, std::min(rows_, loops_[1].size - row),
                    std::min(columns_, loops_[0].size - column));
    }
  }

  std::shared_ptr<const MapProgram> program_;
  int operands_;
  absl::InlinedVector<Loop, 2> loops_;  // Innermost first. At least two.
  int64_t rows_ = 0;                    // Of a tile.
  int64_t columns_ = 0;
  int64_t row_stride_ = 0;  // Of a temporary.
  int64_t across_ = 0;
  int64_t down_ = 0;
  int64_t tiles_ = 0;
  double tile_cost_ = 0;
};

absl::StatusOr<Kernel> Map(OpBuilder& op) {
  const auto program = op.attr("program").As<MapProgram>();
  absl::InlinedVector<Shape, 4> inputs;
  for (int i = 0; i < op.input_count(); ++i) inputs.push_back(op.shape(i));
  ASSIGN_OR_RETURN(const Shape shape, program->OutputShape(inputs));
  RETURN_IF_ERROR(CheckShape(DType::kFloat32, shape));
  op.Output(0, shape, ~uint64_t{0});
  if (op.shapes_only() || shape.size() == 0) return Kernel();
  Mapper mapper(op, shape, program);
  ScratchFloats(op, mapper.lane_floats() * op.threads());
  op.ParallelCost(mapper.nanoseconds());
  return mapper;
}

constexpr OpDef kOps[] = {
    {"_Map", "inputs: N * float32 -> output: float32; program: native(MapProgram)", Map}};

}  // namespace

OpTable MapOps() { return kOps; }

}  // namespace runnel::internal

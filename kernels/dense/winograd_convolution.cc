// A 3x3 convolution in a quarter (6x6 tiles) or four ninths (4x4 tiles) of the multiplications.
// Tiles are taken a batch at a time: each is transformed into planes, each plane is multiplied by
// that of the filter, and the products are transformed back.

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "kernels/dense/gemm.h"
#include "kernels/dense/narrow.h"
#include "kernels/dense/tuned.h"
#include "kernels/environment.h"

namespace runnel::internal {
namespace {

// Moving one float of a plane through a transform.
constexpr double kTransformNanoseconds = 0.2;

// A model's filters do not fit the caches together, so each Run reads them from memory.
constexpr double kFilterFloatNanoseconds = 0.3;

// The planes of a batch of tiles should stay in L2, but a batch has to be long enough to pay for
// streaming the whole filter past it.
constexpr int64_t kBatchFloats = 96 << 10;
constexpr int64_t kMinBatchTiles = 24;

class Winograd {
 public:
  Winograd(const Convolution& conv, int size, int threads)
      : simd_(&Simd()),
        rows_(conv.window.axes[0]),
        columns_(conv.window.axes[1]),
        size_(size),
        inputs_(conv.window.channels),
        outputs_(conv.output_channels),
        tiles_down_(CeilDiv(rows_.output, size - 2)),
        tiles_across_(CeilDiv(columns_.output, size - 2)),
        tiles_(conv.window.batch * tiles_down_ * tiles_across_),
        batches_(CountBatches(threads)),
        side_by_side_(batches_ % threads == 0),
        batch_tiles_(CeilDiv(tiles_, batches_)),
        gemm_(RowLayout::Matrix(batch_tiles_, inputs_, Padded(inputs_)), outputs_,
              Padded(outputs_)) {}

  int64_t planes() const { return int64_t{size_} * size_; }
  int64_t filter_floats() const { return planes() * PackedSize(inputs_, outputs_); }
  int64_t scratch_floats(int threads) const {
    return lane_floats() * (side_by_side_ ? threads : 1);
  }

  double nanoseconds() const {
    const double products = gemm_.nanoseconds() * static_cast<double>(planes() * batches_);
    return std::max(products, kFilterFloatNanoseconds * static_cast<double>(filter_floats())) +
           TransformCost(inputs_ + outputs_) * static_cast<double>(tiles_);
  }

  void PackFilter(bool in_panels, const float* filter, const float* scale, float* packed,
                  const Threads& threads) const {
    constexpr int64_t kBand = 16;  // Input channels at a time, so that their taps stay in L1.
    const int64_t width = simd_->panel_width;
    const double nanoseconds = static_cast<double>(kBand * planes() * outputs_);
    threads.ParallelFor(CeilDiv(inputs_, kBand), nanoseconds, [&](int64_t begin, int64_t end) {
      std::vector<float> taps(9 * kBand * width);
      for (int64_t k = begin * kBand; k < std::min(inputs_, end * kBand); k += kBand) {
        const int64_t depth = std::min(kBand, inputs_ - k);
        for (int64_t n = 0; n < outputs_; n += width) {
          for (int64_t tap = 0; tap < 9; ++tap) {
            const int64_t stride = in_panels ? width : outputs_;
            simd_->pack_panel(
                {filter + (tap * inputs_ + k) * stride + n * (in_panels ? 9 * inputs_ : 1), stride,
                 1, scale != nullptr ? scale + n : nullptr},
                depth, std::min(width, outputs_ - n), &taps[tap * kBand * width]);
          }
          simd_->winograd_filter(size_, taps.data(), kBand * width, depth * width,
                                 packed + n * inputs_ + k * width, PackedSize(inputs_, outputs_));
        }
      }
    });
  }

  // Threads take whole batches if there are enough, and otherwise share each stage of each batch.
  void Run(const Call& call, const float* filter, const Finish& finish) const {
    const double each = side_by_side_ ? nanoseconds() / static_cast<double>(batches_) : 0;
    call.ParallelForLanes(batches_, each, [&](int64_t begin, int64_t end, int lane) {
      for (int64_t batch = begin; batch < end; ++batch) {
        const int64_t first = tiles_ * batch / batches_;
        RunBatch(call, filter, finish, first, tiles_ * (batch + 1) / batches_ - first,
                 call.scratch<float>() + lane * lane_floats());
      }
    });
  }

 private:
  struct Corner {
    int64_t image;
    int64_t row;  // Of the output.
    int64_t column;
  };

  int64_t CountBatches(int threads) const {
    const int64_t fit = std::max(kMinBatchTiles, kBatchFloats / (planes() * (inputs_ + outputs_)));
    const int64_t batches = std::max<int64_t>(1, tiles_ / RoundUp(fit, simd_->tile_rows));
    return batches >= threads ? std::min(tiles_, RoundUp(batches, threads)) : batches;
  }

  int64_t Padded(int64_t channels) const { return RoundUp(channels, simd_->lanes); }
  double TransformCost(int64_t channels) const {
    return kTransformNanoseconds * static_cast<double>(planes() * channels);
  }

  // An odd number of cache lines, so that a tile's planes fall into different sets.
  int64_t PlaneStride(int64_t channels) const {
    return RoundUp(batch_tiles_ * Padded(channels), 2 * kFloatsPerLine) + kFloatsPerLine;
  }
  int64_t lane_floats() const { return planes() * (PlaneStride(inputs_) + PlaneStride(outputs_)); }

  Corner CornerOf(int64_t tile) const {
    const int64_t line = tile / tiles_across_;
    return {line / tiles_down_, line % tiles_down_ * (size_ - 2),
            tile % tiles_across_ * (size_ - 2)};
  }

  int Clip(int64_t position) const {
    return static_cast<int>(std::clamp<int64_t>(position, 0, size_));
  }

  void TransformInput(const float* input, int64_t index, float* planes) const {
    const Corner corner = CornerOf(index);
    const int64_t top = corner.row - rows_.pad_before;
    const int64_t left = corner.column - columns_.pad_before;
    const WinogradTile tile{size_,
                            inputs_,
                            columns_.input * inputs_,
                            PlaneStride(inputs_),
                            Clip(-top),
                            Clip(rows_.input - top),
                            Clip(-left),
                            Clip(columns_.input - left)};
    const int64_t row = corner.image * rows_.input + std::clamp<int64_t>(top, 0, rows_.input - 1);
    simd_->winograd_input(
        tile,
        input + row * tile.row_stride + std::clamp<int64_t>(left, 0, columns_.input - 1) * inputs_,
        planes);
  }

  void TransformOutput(const float* planes, int64_t index, const Finish& finish,
                       float* output) const {
    const Corner corner = CornerOf(index);
    const WinogradTile tile{size_,
                            outputs_,
                            columns_.output * outputs_,
                            PlaneStride(outputs_),
                            0,
                            Clip(rows_.output - corner.row),
                            0,
                            Clip(columns_.output - corner.column)};
    const int64_t at =
        (corner.image * rows_.output + corner.row) * tile.row_stride + corner.column * outputs_;
    simd_->winograd_output(tile, planes, Advance(finish, at, 0), output + at);
  }

  void RunBatch(const Call& call, const float* filter, const Finish& finish, int64_t first,
                int64_t count, float* scratch) const {
    const double share = side_by_side_ ? 0 : 1;
    float* const factors = scratch;
    float* const products = scratch + planes() * PlaneStride(inputs_);
    call.ParallelFor(count, share * TransformCost(inputs_), [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i)
        TransformInput(call.in<float>(0), first + i, factors + i * Padded(inputs_));
    });
    const int64_t filter_plane = PackedSize(inputs_, outputs_);
    call.ParallelFor(planes(), share * gemm_.nanoseconds(), [&](int64_t begin, int64_t end) {
      for (int64_t plane = begin; plane < end; ++plane) {
        gemm_.RunRows({.a = factors + plane * PlaneStride(inputs_),
                       .b = filter + plane * filter_plane,
                       .c = products + plane * PlaneStride(outputs_),
                       .next_b = filter + (plane + 1) % planes() * filter_plane},
                      count);
      }
    });
    call.ParallelFor(count, share * TransformCost(outputs_), [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i)
        TransformOutput(products + i * Padded(outputs_), first + i, finish, call.out<float>(0));
    });
  }

  const SimdTable* simd_;
  WindowAxis rows_;
  WindowAxis columns_;
  int size_;
  int64_t inputs_;
  int64_t outputs_;
  int64_t tiles_down_;
  int64_t tiles_across_;
  int64_t tiles_;
  int64_t batches_;
  bool side_by_side_;
  int64_t batch_tiles_;
  Gemm gemm_;
};

}  // namespace

bool FitsWinograd(const Window& window) {
  return window.axes.size() == 2 && std::ranges::all_of(window.axes, [](const WindowAxis& axis) {
           return axis.size == 3 && axis.stride == 1 && axis.dilation == 1 && axis.input > 0;
         });
}

std::optional<int> WinogradSize(const OpBuilder& op, const Convolution& conv) {
  const Environment& environment = op.environment();
  if (!environment.optimize || environment.precision == Precision::kExact ||
      environment.one_dnn == true || op.constant(1) == nullptr || conv.groups != 1 ||
      !FitsWinograd(conv.window)) {
    return std::nullopt;
  }
  // A larger tile takes more memory and rounds worse, so each has to promise a clear gain.
  constexpr double kMinGain = 1.25;
  std::optional<int> best;
  double best_time = conv.flops() / GemmRate();
  if (const DType element = ElementOf(op.type(1)); element != DType::kFloat32) {
    best_time = static_cast<double>(conv.window.output_pixels()) *
                RowNanoseconds(element, op.shape(1).outer(), conv.output_channels);
  }
  for (const int size : {4, 6}) {
    if (const double time = Winograd(conv, size, 1).nanoseconds(); kMinGain * time < best_time) {
      best = size;
      best_time = time;
    }
  }
  return best;
}

absl::StatusOr<Kernel> WinogradConvolution(OpBuilder& op, const Convolution& conv, int size) {
  const Winograd winograd(conv, size, op.threads());
  const Epilogue epilogue(op);
  // The filter is constant, so `pack` is not kept.
  const bool in_panels = PackedWeights::InPanels(op) && ElementOf(op.type(1)) == DType::kFloat32;
  const auto pack = [&](auto... arguments) { winograd.PackFilter(in_panels, arguments...); };
  ASSIGN_OR_RETURN(const PackedWeights weights,
                   PackedWeights::Make(op, absl::StrCat("winograd", size), winograd.filter_floats(),
                                       pack, /*reads_panels=*/in_panels));
  ScratchFloats(op, winograd.scratch_floats(op.threads()));
  op.ParallelCost(winograd.nanoseconds());
  return ThenActivate(op, conv.OutputShape(), [=](const Call& call) {
    winograd.Run(call, weights.For(call), epilogue.For(call));
  });
}

}  // namespace runnel::internal

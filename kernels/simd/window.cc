// Depthwise convolution and pooling, vectorised over channels.

#include "kernels/simd/leaves.h"

namespace runnel::internal::RUNNEL_ISA {
namespace {

constexpr int kPixels = 4;

// The commonest window, when it moves a column at a time, loads each input once for all its taps.
constexpr int kSharedTaps = 3;

template <WindowRow::Op kOp>
RUNNEL_INLINE void Take(Vec& sum, Vec value, Vec factor) {
  sum = kOp == WindowRow::kMax ? FastMax(value, sum) : sum + value * factor;
}

// kCount neighbouring outputs, all of which use the window's columns [first, end), for kVectors of
// channels from `channel` on.
template <WindowRow::Op kOp, int kCount, bool kShared, int kVectors, class Access>
RUNNEL_INLINE void Block(const WindowRow& row, int64_t x, int64_t first, int64_t end,
                         int64_t channel, Access access) {
  const int64_t channels = row.channels;
  Vec sums[kCount][kVectors];
  Repeat<kVectors>([&](int v) RUNNEL_ALWAYS {
    Vec start = Splat(kOp == WindowRow::kMax ? -__FLT_MAX__ : 0.0F);
    if (kOp == WindowRow::kDepthwise && row.finish.bias != nullptr)
      start = access.Load(row.finish.bias + channel + v * kLanes);
    Repeat<kCount>([&](int p) RUNNEL_ALWAYS { sums[p][v] = start; });
  });
  const int64_t pixel_step = row.stride * channels;
  const int64_t tap_step = row.dilation * channels;
  const int64_t origin = (x * row.stride - row.pad) * channels + first * tap_step + channel;
  for (int64_t r = 0; r < row.rows; ++r) {
    int64_t at = origin + r * row.row_stride;
    int64_t weight = (r * row.window + first) * channels + channel;
    const auto factor = [&](int64_t offset) RUNNEL_ALWAYS {
      return kOp == WindowRow::kDepthwise ? access.Load(row.weights + weight + offset) : Splat(1);
    };
    if constexpr (kShared) {
      Repeat<kVectors>([&](int v) RUNNEL_ALWAYS {
        Vec factors[kSharedTaps];
        Repeat<kSharedTaps>(
            [&](int tap) RUNNEL_ALWAYS { factors[tap] = factor(tap * channels + v * kLanes); });
        Repeat<kCount + kSharedTaps - 1>([&](int column) RUNNEL_ALWAYS {
          const Vec value = access.Load(row.input + at + column * channels + v * kLanes);
          Repeat<kSharedTaps>([&](int tap) RUNNEL_ALWAYS {
            if (const int p = column - tap; p >= 0 && p < kCount)
              Take<kOp>(sums[p][v], value, factors[tap]);
          });
        });
      });
      continue;
    }
    for (int64_t tap = first; tap < end; ++tap, at += tap_step, weight += channels) {
      Repeat<kVectors>([&](int v) RUNNEL_ALWAYS {
        const Vec tap_factor = factor(v * kLanes);
        Repeat<kCount>([&](int p) RUNNEL_ALWAYS {
          Take<kOp>(sums[p][v], access.Load(row.input + at + p * pixel_step + v * kLanes),
                    tap_factor);
        });
      });
    }
  }
  const Vec low = Splat(row.finish.low);
  const Vec high = Splat(row.finish.high);
  const Vec taps = Splat(static_cast<float>(row.rows * (end - first)));
  float* const output = row.output + x * channels + channel;
  Repeat<kCount>([&](int p) RUNNEL_ALWAYS {
    Repeat<kVectors>([&](int v) RUNNEL_ALWAYS {
      const Vec sum = kOp == WindowRow::kAverage ? sums[p][v] / taps : sums[p][v];
      access.Store(output + p * channels + v * kLanes, Clamp(sum, low, high));
    });
  });
}

template <WindowRow::Op kOp, int kCount, bool kShared = false>
void Pixels(const WindowRow& row, int64_t x, int64_t first, int64_t end) {
  constexpr int kVectors = 8 / kCount;  // Eight sums in flight.
  int64_t channel = 0;
  for (; channel + kVectors * kLanes <= row.channels; channel += kVectors * kLanes) {
    Block<kOp, kCount, kShared, kVectors>(row, x, first, end, channel, Whole());
  }
  ForEachVec(row.channels - channel, [&](int64_t i, auto access) RUNNEL_ALWAYS {
    Block<kOp, kCount, kShared, 1>(row, x, first, end, channel + i, access);
  });
}

template <WindowRow::Op kOp>
void Row(const WindowRow& row) {
  const int64_t reach = (row.window - 1) * row.dilation;
  const bool shared = row.window == kSharedTaps && row.stride == 1 && row.dilation == 1;
  const auto inside = [&](int64_t x, int64_t count) {
    return x * row.stride >= row.pad && x + count <= row.output_width &&
           (x + count - 1) * row.stride - row.pad + reach < row.input_width;
  };
  for (int64_t x = 0; x < row.output_width;) {
    if (inside(x, kPixels)) {
      (shared ? Pixels<kOp, kPixels, true> : Pixels<kOp, kPixels>)(row, x, 0, row.window);
      x += kPixels;
    } else if (inside(x, 2)) {
      Pixels<kOp, 2>(row, x, 0, row.window);
      x += 2;
    } else {
      const int64_t left = x * row.stride - row.pad;
      const int64_t first = Most(0, (row.dilation - 1 - left) / row.dilation);
      const int64_t end =
          Least(row.window, (row.input_width - left + row.dilation - 1) / row.dilation);
      Pixels<kOp, 1>(row, x++, first, Most(first, end));
    }
  }
}

}  // namespace

void Window(const WindowRow& row) {
  switch (row.op) {
    case WindowRow::kDepthwise:
      return Row<WindowRow::kDepthwise>(row);
    case WindowRow::kMax:
      return Row<WindowRow::kMax>(row);
    case WindowRow::kAverage:
      return Row<WindowRow::kAverage>(row);
  }
}

}  // namespace runnel::internal::RUNNEL_ISA

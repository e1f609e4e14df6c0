// The transforms of Winograd's minimal filtering, F(2,3) and F(4,3), vectorised over channels.
//
// Each works along one axis and is applied twice. The planes stand for the interpolation points
// 0, a, -a, b, -b and infinity, where F(2,3) has a = 1 and no b. With M(x) the product of (x - p)
// over the finite points, the input transform's rows are the coefficients of M(x) / (x - p) and of
// M(x), the output transform's are the powers of p, and the filter is evaluated at p and divided by
// M(x) / (x - p) there.

#include "kernels/simd/leaves.h"

namespace runnel::internal::RUNNEL_ISA {
namespace {

constexpr float kA = kWinogradInner;
constexpr float kB = kWinogradOuter;
constexpr float kAA = kA * kA;
constexpr float kBB = kB * kB;

RUNNEL_INLINE void Input(const Vec (&d)[4], Vec (&out)[4]) {
  out[0] = d[2] - d[0];
  out[1] = d[2] + d[1];
  out[2] = d[2] - d[1];
  out[3] = d[3] - d[1];
}

RUNNEL_INLINE void Input(const Vec (&d)[6], Vec (&out)[6]) {
  const Vec even_a = d[4] - kBB * d[2];
  const Vec odd_a = d[3] - kBB * d[1];
  const Vec even_b = d[4] - kAA * d[2];
  const Vec odd_b = d[3] - kAA * d[1];
  out[0] = even_a - kAA * (d[2] - kBB * d[0]);
  out[1] = even_a + kA * odd_a;
  out[2] = even_a - kA * odd_a;
  out[3] = even_b + kB * odd_b;
  out[4] = even_b - kB * odd_b;
  out[5] = d[5] - kBB * d[3] - kAA * odd_a;
}

RUNNEL_INLINE void Output(const Vec (&m)[4], Vec (&out)[2]) {
  out[0] = m[0] + m[1] + m[2];
  out[1] = m[1] - m[2] + m[3];
}

RUNNEL_INLINE void Output(const Vec (&m)[6], Vec (&out)[4]) {
  const Vec sum_a = m[1] + m[2];
  const Vec difference_a = m[1] - m[2];
  const Vec sum_b = m[3] + m[4];
  const Vec difference_b = m[3] - m[4];
  out[0] = m[0] + sum_a + sum_b;
  out[1] = kA * difference_a + kB * difference_b;
  out[2] = kAA * sum_a + kBB * sum_b;
  out[3] = kAA * kA * difference_a + (kBB * kB * difference_b + m[5]);
}

RUNNEL_INLINE void Filter(const Vec (&g)[3], Vec (&out)[4]) {
  out[0] = -g[0];
  out[1] = (g[0] + g[2] + g[1]) * 0.5F;
  out[2] = (g[0] + g[2] - g[1]) * 0.5F;
  out[3] = g[2];
}

RUNNEL_INLINE void Filter(const Vec (&g)[3], Vec (&out)[6]) {
  constexpr float kOverA = 1 / (2 * kAA * (kAA - kBB));
  constexpr float kOverB = 1 / (2 * kBB * (kBB - kAA));
  out[0] = g[0] * (1 / (kAA * kBB));
  out[1] = (g[0] + kAA * g[2] + kA * g[1]) * kOverA;
  out[2] = (g[0] + kAA * g[2] - kA * g[1]) * kOverA;
  out[3] = (g[0] + kBB * g[2] + kB * g[1]) * kOverB;
  out[4] = (g[0] + kBB * g[2] - kB * g[1]) * kOverB;
  out[5] = g[2];
}

// store(i, j, (T X T')[i][j]), where X[i][j] = load(i, j) and `transform` multiplies by T.
template <int kIn, int kOut, class Loader, class Transform, class Storer>
RUNNEL_INLINE void BothAxes(Loader load, Transform transform, Storer store) {
  Vec half[kOut][kIn];
  RUNNEL_UNROLL for (int j = 0; j < kIn; ++j) {
    Vec column[kIn];
    Vec result[kOut];
    RUNNEL_UNROLL for (int i = 0; i < kIn; ++i) column[i] = load(i, j);
    transform(column, result);
    RUNNEL_UNROLL for (int i = 0; i < kOut; ++i) half[i][j] = result[i];
  }
  RUNNEL_UNROLL for (int i = 0; i < kOut; ++i) {
    Vec result[kOut];
    transform(half[i], result);
    RUNNEL_UNROLL for (int j = 0; j < kOut; ++j) store(i, j, result[j]);
  }
}

// Planes are padded to whole vectors, so only the image needs partial accesses.
template <int kSize, bool kClipped>
[[gnu::flatten]] void InputTile(const WinogradTile tile, const float* image, float* planes) {
  ForEachVec(tile.channels, [&](int64_t channel, auto access) {
    float* plane = planes + channel;
    BothAxes<kSize, kSize>(
        [&](int i, int j) {
          if (!kClipped)
            return access.Load(image + i * tile.row_stride + j * tile.channels + channel);
          if (i < tile.first_row || i >= tile.end_row || j < tile.first_column ||
              j >= tile.end_column)
            return Vec{};
          return access.Load(image + (i - tile.first_row) * tile.row_stride +
                             (j - tile.first_column) * tile.channels + channel);
        },
        [](const auto& in, auto& out) { Input(in, out); },
        [&](int /*i*/, int /*j*/, Vec value) {
          Store(plane, value);
          plane += tile.plane_stride;
        });
  });
}

template <int kSize>
[[gnu::flatten]] void OutputTile(const WinogradTile tile, const float* planes, const Finish finish,
                                 float* image) {
  ForEachVec(tile.channels, [&](int64_t channel, auto access) {
    const Vec bias = finish.bias != nullptr ? access.Load(finish.bias + channel) : Vec{};
    BothAxes<kSize, kSize - 2>(
        [&](int i, int j) { return Load(planes + (i * kSize + j) * tile.plane_stride + channel); },
        [](const auto& in, auto& out) { Output(in, out); },
        [&](int i, int j, Vec value) {
          if (i >= tile.end_row || j >= tile.end_column) return;
          const int64_t at = i * tile.row_stride + j * tile.channels + channel;
          if (finish.addend != nullptr) value += access.Load(finish.addend + at);
          access.Store(image + at, Clamp(value + bias, Splat(finish.low), Splat(finish.high)));
        });
  });
}

template <int kSize>
[[gnu::flatten]] void Filters(const float* taps, int64_t tap_stride, int64_t count, float* planes,
                              int64_t plane_stride) {
  for (int64_t at = 0; at < count; at += kLanes) {
    BothAxes<3, kSize>([&](int i, int j) { return Load(taps + (i * 3 + j) * tap_stride + at); },
                       [](const auto& in, auto& out) { Filter(in, out); },
                       [&](int i, int j, Vec value) {
                         Store(planes + (i * kSize + j) * plane_stride + at, value);
                       });
  }
}

}  // namespace

void WinogradInput(const WinogradTile& tile, const float* image, float* planes) {
  const bool clipped =
      tile.end_row - tile.first_row < tile.size || tile.end_column - tile.first_column < tile.size;
  if (tile.size == 4) {
    (clipped ? InputTile<4, true> : InputTile<4, false>)(tile, image, planes);
  } else {
    (clipped ? InputTile<6, true> : InputTile<6, false>)(tile, image, planes);
  }
}

void WinogradOutput(const WinogradTile& tile, const float* planes, const Finish& finish,
                    float* image) {
  (tile.size == 4 ? OutputTile<4> : OutputTile<6>)(tile, planes, finish, image);
}

void WinogradFilter(int size, const float* taps, int64_t tap_stride, int64_t count, float* planes,
                    int64_t plane_stride) {
  (size == 4 ? Filters<4> : Filters<6>)(taps, tap_stride, count, planes, plane_stride);
}

}  // namespace runnel::internal::RUNNEL_ISA

// The two products of an AttentionBlock, and the softmax between them. Whenever a block raises a
// query's largest score, what was summed before is scaled down to match.

#include "kernels/simd/leaves.h"
#include "kernels/simd/math.h"

namespace runnel::internal::RUNNEL_ISA {
namespace {

// C = (C * kept + A * B) * factor + bias, where B and C are buffers of an AttentionBlock.
struct Product {
  const float* a;  // Element (row, k) is a[row * row_stride + k * k_stride].
  int64_t row_stride;
  int64_t k_stride;
  int64_t rows;
  int64_t depth;
  const float* b;
  float* c;
  const Vec* kept;  // If null, C is not read.
  const Vec* factor;
  const float* bias = nullptr;  // One for each row. It needs a factor.
};

// The rows from `row` on, in tiles of kRows and then in smaller ones. `prefetch(row)` is called for
// each.
template <int kVectors, int kRows = (kRegisters * 3 / 4 >= 8 * kVectors ? 8 : 4)>
RUNNEL_INLINE void Multiply(const Product& p, auto prefetch, int64_t row = 0) {
  constexpr int kWidth = kVectors * kLanes;
  for (; row + kRows <= p.rows; row += kRows) {
    for (int r = 0; r < kRows; ++r) prefetch(row + r);
    Vec sums[kRows * kVectors] = {};
    float* const c = p.c + row * kWidth;
    if (p.kept != nullptr) {
      Repeat<kRows * kVectors>(
          [&](int i) RUNNEL_ALWAYS { sums[i] = Load(c + i * kLanes) * p.kept[i % kVectors]; });
    }
    const float* a = p.a + row * p.row_stride;
    for (const float *b = p.b, *end = b + p.depth * kWidth; b < end; b += kWidth) {
      Vec columns[kVectors];
      Repeat<kVectors>([&](int v) RUNNEL_ALWAYS { columns[v] = Load(b + v * kLanes); });
      Repeat<kRows>([&](int r) RUNNEL_ALWAYS {
        const Vec factor = Splat(a[r * p.row_stride]);
        Repeat<kVectors>(
            [&](int v) RUNNEL_ALWAYS { AddScaled(sums[r * kVectors + v], factor, columns[v]); });
      });
      a = Opaque(a + p.k_stride);
    }
    if (p.bias != nullptr) {
      Repeat<kRows * kVectors>([&](int i) RUNNEL_ALWAYS {
        sums[i] = sums[i] * p.factor[i % kVectors] + p.bias[row + i / kVectors];
      });
    } else if (p.factor != nullptr) {
      Repeat<kRows * kVectors>([&](int i) RUNNEL_ALWAYS { sums[i] *= p.factor[i % kVectors]; });
    }
    Repeat<kRows * kVectors>([&](int i) RUNNEL_ALWAYS { Store(c + i * kLanes, sums[i]); });
  }
  if constexpr (kRows > 1) Multiply<kVectors, kRows / 2>(p, prefetch, row);
}

template <int kVectors>
void Score(const AttentionBlock& block) {
  // The processor does not see the values coming, nor the keys if they lie far apart.
  const auto prefetch = [&](int64_t key) RUNNEL_ALWAYS {
    constexpr int64_t kKeysAhead = 16;
    if (block.first && block.last) return;
    for (int64_t i = 0; block.k_stride != block.depth && i < block.depth; i += kFloatsPerLine)
      __builtin_prefetch(block.k + (key + kKeysAhead) * block.k_stride + i * block.k_step, 0, 2);
    for (int64_t i = 0; i < block.value_depth; i += kFloatsPerLine)
      __builtin_prefetch(block.v + key * block.v_stride + i, 0, 2);
  };
  Vec scale[kVectors];
  Repeat<kVectors>([&](int v) RUNNEL_ALWAYS { scale[v] = Splat(block.scale); });
  Multiply<kVectors>({block.k, block.k_stride, block.k_step, block.keys, block.depth, block.queries,
                      block.scores, nullptr, scale, block.key_bias},
                     prefetch);
}

RUNNEL_INLINE Vec Exp(Vec x) { return elementwise::Exp2UpToOne(x * std::numbers::log2e_v<float>); }

template <int kVectors>
void Weigh(const AttentionBlock& block) {
  const auto for_each_score = [&](auto body) RUNNEL_ALWAYS {
    constexpr int kWidth = kVectors * kLanes;
    for (float *row = block.scores, *end = row + block.keys * kWidth; row < end; row += kWidth)
      Repeat<kVectors>([&](int v) RUNNEL_ALWAYS { body(v, row + v * kLanes); });
  };
  // It starts finite, so that a block of scores that are all -inf has weights of 0 and not NaN.
  Vec largest[kVectors];
  Repeat<kVectors>([&](int v) RUNNEL_ALWAYS {
    largest[v] = block.first ? Splat(-__FLT_MAX__) : Load(block.largest + v * kLanes);
  });
  for_each_score([&](int v, float* at)
                     RUNNEL_ALWAYS { largest[v] = FastMax(Load(at), largest[v]); });
  Vec total[kVectors] = {};
  for_each_score([&](int v, float* at) RUNNEL_ALWAYS {
    const Vec weight = Exp(Load(at) - largest[v]);
    total[v] += weight;
    Store(at, weight);
  });
  if (block.factors != nullptr) {
    for_each_score([&](int /*v*/, float* at) RUNNEL_ALWAYS {
      Store(at, Load(at) * Load(block.factors + (at - block.scores)));
    });
  }
  Vec kept[kVectors];
  Vec factor[kVectors];
  Repeat<kVectors>([&](int v) RUNNEL_ALWAYS {
    if (!block.first) {
      kept[v] = Exp(Load(block.largest + v * kLanes) - largest[v]);
      total[v] += kept[v] * Load(block.total + v * kLanes);
    }
    if (block.last) factor[v] = 1 / total[v];
    Store(block.largest + v * kLanes, largest[v]);
    Store(block.total + v * kLanes, total[v]);
  });
  Multiply<kVectors>({block.v, 1, block.v_stride, block.value_depth, block.keys, block.scores,
                      block.result, block.first ? nullptr : kept, block.last ? factor : nullptr},
                     [](int64_t /*row*/) {});
}

}  // namespace

void ScoreKeys(const AttentionBlock& block) {
  static constexpr decltype(&Score<1>) kByVectors[] = {Score<1>, Score<2>, Score<3>,
                                                       Score<kAttentionVectors>};
  kByVectors[block.width / kLanes - 1](block);
}

void WeighValues(const AttentionBlock& block) {
  static constexpr decltype(&Weigh<1>) kByVectors[] = {Weigh<1>, Weigh<2>, Weigh<3>,
                                                       Weigh<kAttentionVectors>};
  kByVectors[block.width / kLanes - 1](block);
}

}  // namespace runnel::internal::RUNNEL_ISA

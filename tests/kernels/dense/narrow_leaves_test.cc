// Each NarrowKernel that this processor runs, and an emulation of each that needs more than
// AVX-512, against plain float64 loops on seeded random input.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <random>
#include <string>
#include <vector>

#include "core/cpu.h"
#include "kernels/dense/narrow.h"

#if defined(__x86_64__)
#include "core/cpu_x86.h"
#include "tests/kernels/dense/emulated_kernels.h"
#endif

namespace runnel::internal {
namespace {

#if defined(__aarch64__)
using DotByte = int8_t;
#else
using DotByte = uint8_t;
#endif

struct Subject {
  std::string name;
  DType element;
  const NarrowKernel* kernel;
  const SimdTable* simd;
};

std::vector<Subject> Subjects() {
  std::vector<Subject> subjects;
  const auto add = [&](const std::string& name, Isa isa, const NarrowKernel& bfloat16,
                       const NarrowKernel& int8) {
    subjects.push_back({name + " bfloat16", DType::kBFloat16, &bfloat16, &Simd(isa)});
    subjects.push_back({name + " int8", DType::kInt8, &int8, &Simd(isa)});
  };
  for (int level = 0; level <= static_cast<int>(BestIsa()); ++level) {
    const auto isa = static_cast<Isa>(level);
    if (EnableIsa(isa) == isa)
      add(std::string(IsaName(isa)), isa, BFloat16Kernel(isa), Int8Kernel(isa));
  }
#if defined(__x86_64__)
  for (int i = 0; i < 2 && BestIsa() >= Isa::kAvx512; ++i) {
    add(i == 0 ? "emulated vector" : "emulated matrix", Isa::kAvx512, avx512::kEmulatedBFloat16[i],
        avx512::kEmulatedInt8[i]);
  }
#endif
  return subjects;
}

// One product, with its operands in the kernel's forms. Memory that it may read but must not use
// holds NaNs.
class Product {
 public:
  Product(const Subject& subject, int64_t rows, int64_t run_count, int64_t run_length,
          int64_t columns)
      : subject_(subject),
        rows_(rows),
        run_count_(run_count),
        run_length_(run_length),
        panels_{subject.element, run_count * run_length, columns, subject.simd->panel_width} {}

  int64_t depth() const { return panels_.depth; }

  // Returns what the panels stand for.
  std::vector<float> SetB(const std::vector<float>& b) {
    const auto [element, depth, columns, width] = panels_;
    b_ = *Value::Zeros(element, panels_.StoredShape());
    std::vector<float> wide(depth * width);
    for (int64_t n = 0; n < columns; n += width) {
      subject_.simd->pack_panel({&b[n], columns, 1}, depth, std::min(width, columns - n),
                                wide.data());
      subject_.kernel->narrow_panel(wide.data(), depth,
                                    b_.data<int32_t>() + n / width * panels_.panel_size(),
                                    panels_.panel_size());
    }
    const TensorType type{.dtype = DType::kFloat32,
                          .shape = Shape{depth, columns},
                          .storage = {static_cast<int32_t>(width), element}};
    const Value plain = *Unpack(type, b_, nullptr);
    return {plain.elements<float>().begin(), plain.elements<float>().end()};
  }

  // Returns what the converted rows stand for.
  std::vector<float> SetA(const std::vector<float>& a) {
    const int64_t room = RoundUp(rows_, NarrowRows::kReadTogether);
    const int64_t stride = panels_.padded_words() * subject_.kernel->a_words;
    words_.assign(room * stride + NarrowRows::kLineWords, -1);
    facts_.assign(2 * room, NAN);
    a_ = {words_.data(), stride, rows_, facts_.data(), facts_.data() + room};
    // The runs lie in reverse order, with a gap after each.
    std::vector<int64_t> runs;
    for (int64_t run = run_count_; run-- > 0;) runs.push_back(run * (run_length_ + 1));
    std::vector<std::vector<float>> spread(rows_, std::vector(depth() + run_count_, NAN));
    std::vector<const float*> starts;
    for (int64_t r = 0; r < rows_; ++r) {
      for (int64_t k = 0; k < depth(); ++k)
        spread[r][runs[k / run_length_] + k % run_length_] = a[r * depth() + k];
      starts.push_back(spread[r].data());
    }
    subject_.kernel->convert({starts.data(), runs.data(), run_count_, run_length_}, a_);
    std::vector<float> converted;
    converted.reserve(a.size());
    for (int64_t i = 0; i < rows_ * depth(); ++i) converted.push_back(A(i / depth(), i % depth()));
    return converted;
  }

  void Multiply(const Finish& finish, std::vector<float>& c, int64_t stride) const {
    const Value spare = *Value::Zeros(DType::kInt32, {2 * panels_.size()});
    subject_.kernel->multiply({a_, b_.data<int32_t>(), b_.data<int32_t>(), panels_.words(),
                               panels_.panel_size(), c.data(), stride, panels_.columns, finish,
                               spare.data<int32_t>()});
  }

 private:
  template <class T>
  float Element(int64_t row, int64_t k) const {
    T element;
    std::memcpy(static_cast<void*>(&element),
                reinterpret_cast<const char*>(a_.words + row * a_.stride) + k * sizeof(T),
                sizeof(T));
    return static_cast<float>(element);
  }

  float A(int64_t row, int64_t k) const {
    const bool widened = subject_.kernel->a_words == 2;
    if (subject_.element == DType::kBFloat16)
      return widened ? Element<float>(row, k) : Element<BFloat16>(row, k);
    const float units = widened ? Element<int16_t>(row, k) : Element<DotByte>(row, k);
    return (units - a_.zeros[row]) * a_.steps[row];
  }

  const Subject& subject_;
  int64_t rows_;
  int64_t run_count_;
  int64_t run_length_;
  NarrowPanels panels_;
  Value b_;
  std::vector<int32_t> words_;
  std::vector<float> facts_;
  NarrowRows a_ = {};
};

std::vector<float> Draw(std::mt19937& random, int64_t count, float low = -1, float high = 1) {
  std::vector<float> values(count);
  for (float& x : values) x = std::uniform_real_distribution(low, high)(random);
  return values;
}

// Rounding to bfloat16 is off by 2^-8 of an element at most, and to int8 by half of `step`.
void ExpectRounded(DType element, const std::vector<float>& rounded,
                   const std::vector<float>& exact, float step) {
  for (size_t i = 0; i < exact.size(); ++i) {
    const float bound = element == DType::kInt8 ? 0.501F * step : std::abs(exact[i]) / 256;
    ASSERT_LE(std::abs(rounded[i] - exact[i]), bound) << "element " << i;
  }
}

void CheckOneDraw(const Subject& subject, int seed) {
  SCOPED_TRACE(subject.name + ", seed " + std::to_string(seed));
  std::mt19937 random(seed);
  const auto up_to = [&](int64_t most) { return 1 + static_cast<int64_t>(random() % most); };
  const int64_t rows = up_to(seed % 2 == 0 ? 7 : 70);
  const int64_t columns = up_to(seed % 2 == 0 ? 300 : 100);
  const int64_t run_count = up_to(3);
  Product product(subject, rows, run_count, up_to(70), columns);
  const int64_t depth = product.depth();
  const float least = seed % 3 == 0 ? 0 : -3;
  const std::vector<float> exact_a = Draw(random, rows * depth, least, seed % 3 == 1 ? 0 : 5);
  const std::vector<float> exact_b = Draw(random, depth * columns);
  const std::vector<float> a = product.SetA(exact_a);
  const std::vector<float> b = product.SetB(exact_b);
  ExpectRounded(subject.element, a, exact_a, ((seed % 3 == 1 ? 0 : 5.0F) - least) / 254);
  ExpectRounded(subject.element, b, exact_b, 1.0F / 127);

  const int64_t stride = columns + 3;
  const std::vector<float> before = Draw(random, rows * stride);
  const std::vector<float> bias = Draw(random, columns);
  const std::vector<float> scale = Draw(random, columns);
  std::vector<float> c = before;
  Finish finish;
  if (up_to(2) == 1) finish.bias = bias.data();
  if (up_to(2) == 1) finish.scale = scale.data();
  if (up_to(2) == 1) finish.addend = c.data();
  if (up_to(3) == 1) finish.low = -1;
  if (up_to(3) == 1) finish.high = 6;
  product.Multiply(finish, c, stride);
  for (int64_t i = 0; i < rows * stride; ++i) {
    const int64_t n = i % stride;
    if (n >= columns) {
      ASSERT_EQ(c[i], before[i]);
      continue;
    }
    double sum = 0;
    for (int64_t k = 0; k < depth; ++k)
      sum += double{a[i / stride * depth + k]} * b[k * columns + n];
    sum = sum * (finish.scale ? scale[n] : 1) + (finish.bias ? bias[n] : 0) +
          (finish.addend ? before[i] : 0);
    ASSERT_NEAR(c[i], std::clamp<double>(sum, finish.low, finish.high), 1e-4) << "element " << i;
  }
}

TEST(NarrowKernel, MultipliesWhatItHasRounded) {
  for (const Subject& subject : Subjects()) {
    for (int seed = 0; seed < 60 && !HasFailure(); ++seed) CheckOneDraw(subject, seed);
  }
}

// Every product is the largest there is, which an instruction that saturates would cut short.
TEST(NarrowKernel, DoesNotSaturateAtTheGreatestDepth) {
  for (const Subject& subject : Subjects()) {
    Product product(subject, 1, 1, kMaxInt8Depth, 1);
    product.SetA(std::vector<float>(kMaxInt8Depth, 1));
    product.SetB(std::vector<float>(kMaxInt8Depth, -1));
    std::vector<float> c(1);
    product.Multiply({}, c, 1);
    EXPECT_NEAR(c[0], -kMaxInt8Depth, 0.1) << subject.name;
  }
}

TEST(NarrowKernel, KeepsEachRowToItself) {
  for (const Subject& subject : Subjects()) {
    SCOPED_TRACE(subject.name);
    Product product(subject, 7, 1, 3, 1);
    product.SetA({1,     NAN,    1,     1,      -NAN,   1,      1, INFINITY, 1, 0, 0, 0,  //
                  3e38F, -3e38F, 1e38F, 1e-30F, 2e-30F, 4e-30F, 1, 2,        4});
    product.SetB({0.5F, 0.5F, 0.5F});
    std::vector<float> c(7);
    product.Multiply({}, c, 1);
    EXPECT_TRUE(std::isnan(c[0]) && std::isnan(c[1]));
    EXPECT_FALSE(std::isfinite(c[2]));
    EXPECT_EQ(c[3], 0);
    EXPECT_NEAR(c[4], 0.5e38, 0.02e38);
    EXPECT_NEAR(c[5], 3.5e-30, 0.02e-30);
    EXPECT_NEAR(c[6], 3.5, 0.02);
  }
}

}  // namespace
}  // namespace runnel::internal

// The float32 leaf loops. The other files here are compiled once for each instruction set, and each
// copy exports one table. They must not use an inline function that is compiled elsewhere too, such
// as std::min: the linker would keep one copy, and might run AVX-512 code on any processor.

#ifndef RUNNEL_KERNELS_SIMD_SIMD_H_
#define RUNNEL_KERNELS_SIMD_SIMD_H_

#include <cstdint>

namespace runnel::internal {

enum class Isa;

// What is done to a sum before it is stored. NaN stays NaN.
struct Finish {
  const float* bias = nullptr;    // One for each column or channel.
  const float* addend = nullptr;  // Laid out like the output, which it may be.
  float low = -__builtin_inff();
  float high = __builtin_inff();
  const float* scale = nullptr;  // A factor for each column, before all else. For the GEMM alone.
};

// C = Finish(A * B), for one block that fits the caches.
//
// A row of A is `run_count` runs of `run_length` floats, at the offsets `runs` from its pointer,
// which lets a convolution read its patches in place. B is packed in panels of
// SimdTable::panel_width columns, each row-major, with the last padded.
struct GemmBlock {
  static constexpr int64_t kMaxDepth = 512;  // A tile's rows of A then take 12 KB of L1.

  const float* const* a;
  const int64_t* runs;
  int64_t run_count;
  int64_t run_length;
  const float* b;
  const float* next_b;  // The block that comes next, to prefetch.
  int64_t panel_stride;
  float* c;
  int64_t c_stride;
  int64_t rows;
  int64_t columns;
  Finish finish;
  bool finite_b;  // So a zero in A adds nothing.
  bool streams;   // Whether B has to arrive about as fast as memory can send it.
};

// The source of a packed B: element (k, n) is data[k * k_stride + n * n_stride] * scale[n].
struct PackSource {
  const float* data;
  int64_t k_stride;
  int64_t n_stride;
  const float* scale = nullptr;
};

// A few queries of an attention, against a few of its keys. Each query has a lane to itself, so the
// buffers are transposed, with rows of `width` floats. Keys and values are then read where they
// are, and a softmax needs nothing across lanes.
struct AttentionBlock {
  int64_t width;  // Whole vectors, up to SimdTable::attention_width.
  int64_t keys;
  int64_t depth;
  int64_t value_depth;
  float scale;
  bool first;  // Of the blocks of keys.
  bool last;

  const float* k;  // Element (key, i) is k[key * k_stride + i * k_step].
  int64_t k_stride;
  int64_t k_step;
  const float* v;  // Element (key, i) is v[key * v_stride + i].
  int64_t v_stride;

  const float* key_bias;  // One for each key, to add to its scaled scores, or null.

  const float* queries;  // `depth` rows.
  float* scores;         // `keys` rows.
  const float* factors;  // Likewise, or null. They multiply the weights, but not their total.
  // Over the keys so far, a row each: the largest score, and the sum of e^(score - largest).
  float* largest;
  float* total;
  float* result;  // `value_depth` rows. The last block divides it by the total.
};

// One output row of a 2-D window op over channels-last data.
struct WindowRow {
  enum Op { kDepthwise, kMax, kAverage };

  Op op;
  const float* input;    // The first input row inside the image that the window covers.
  const float* weights;  // For kDepthwise: [rows, window, channels], from that row on.
  float* output;
  int64_t rows;        // Of the window, inside the image.
  int64_t row_stride;  // In floats, between those rows.
  int64_t channels;
  int64_t input_width;
  int64_t output_width;
  int64_t window;
  int64_t stride;
  int64_t dilation;
  int64_t pad;
  Finish finish;  // With no addend.
};

// One tile of a Winograd convolution with a 3x3 filter. A tile of `size` x `size` inputs, where
// `size` is 4 or 6, becomes size * size planes, and yields `size - 2` outputs each way.
struct WinogradTile {
  int size;
  int64_t channels;
  int64_t row_stride;    // Of the image, in floats.
  int64_t plane_stride;  // In floats.
  // The part of the tile that lies inside the image. For outputs it starts at 0.
  int first_row;
  int end_row;
  int first_column;
  int end_column;
};

// The interpolation points besides 0 and infinity: plus and minus each. With the textbook 1 and 2,
// the rounding error of the larger tile is several times as large.
inline constexpr float kWinogradInner = 0.625F;
inline constexpr float kWinogradOuter = 1.5F;

// registers[out] = function(registers[a], registers[b], registers[c])
struct MapInstruction {
  static constexpr uint8_t kSelect = 0;  // The only one that reads a comparison's mask, as `a`.

  uint8_t function = kSelect;  // Or else a row of kernels/simd/functions.h, counted from 1.
  uint8_t out = 0;
  uint8_t a = 0;
  uint8_t b = 0;
  uint8_t c = 0;

  friend bool operator==(const MapInstruction&, const MapInstruction&) = default;
};

// A 2-D tile. With a step of 0, each row is one number.
struct MapRegister {
  float* data;
  int64_t row_stride;
  int64_t step;
};

enum class ReduceOp { kSum, kMax, kMin };

struct SimdTable {
  int lanes;
  int panel_width;
  int tile_rows;  // A GemmBlock is fastest with a multiple of this many rows.
  int attention_width;
  double gemm_rate;  // What one core sustains on a large product, in operations per nanosecond.

  void (*gemm)(const GemmBlock& block);
  // Packs rows [0, depth) of up to `panel_width` columns into one panel.
  void (*pack_panel)(const PackSource& source, int64_t depth, int64_t columns, float* panel);

  // y = x B * factor, for a B that is not packed. One of its strides is 1, and it has no scale.
  void (*row_product)(const float* x, const PackSource& b, int64_t depth, int64_t columns,
                      float factor, float* y);
  // Of the `rows` x `columns` matrix at `from`.
  void (*transpose)(const float* from, int64_t from_stride, int64_t rows, int64_t columns,
                    float* to, int64_t to_stride);

  // The first sets the scores. The second takes them into the result, and overwrites them.
  void (*score_keys)(const AttentionBlock& block);
  void (*weigh_values)(const AttentionBlock& block);

  void (*window_row)(const WindowRow& row);

  // `image` is the tile's first element that lies inside the image.
  void (*winograd_input)(const WinogradTile& tile, const float* image, float* planes);
  void (*winograd_output)(const WinogradTile& tile, const float* planes, const Finish& finish,
                          float* image);
  // Transforms `count` 3x3 filters, a multiple of `lanes`, whose taps are `tap_stride` apart.
  void (*winograd_filter)(int size, const float* taps, int64_t tap_stride, int64_t count,
                          float* planes, int64_t plane_stride);

  void (*map)(const MapInstruction* code, int count, const MapRegister* registers, int64_t rows,
              int64_t columns);

  // Each works along the rows of a contiguous matrix. `out` may be `in`.
  void (*softmax)(const float* in, float* out, int64_t rows, int64_t columns, bool log);
  // (x - mean) / sqrt(variance + epsilon) * scale + shift, with one scale and shift per column.
  // Unless `centered`, the mean is taken as zero.
  void (*layer_norm)(const float* in, float* out, int64_t rows, int64_t columns, float epsilon,
                     bool centered, const float* scale, const float* shift);

  // The reduction of each row, or of each column, divided by `divisor`. Neither is empty.
  void (*reduce_rows)(ReduceOp op, const float* in, float* out, int64_t rows, int64_t columns,
                      float divisor);
  void (*reduce_columns)(ReduceOp op, const float* in, float* out, int64_t rows, int64_t columns,
                         int64_t row_stride, float divisor);
};

// The table for BestIsa(), and that for any other that this processor runs.
const SimdTable& Simd();
const SimdTable& Simd(Isa isa);

}  // namespace runnel::internal

#endif  // RUNNEL_KERNELS_SIMD_SIMD_H_

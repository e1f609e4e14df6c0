#include "kernels/dense/gemm.h"

#include <algorithm>
#include <cstdlib>

#include "core/thread_pool.h"
#include "kernels/dense/fusion.h"
#include "kernels/dense/narrow.h"

namespace runnel::internal {
namespace {

constexpr int64_t kMaxSliceDepth = GemmBlock::kMaxDepth;

// A block of B, and the next one that is being prefetched, share L2 with the rows passing through.
constexpr int64_t kBlockFloats = 32 << 10;

// The rows that are multiplied by one block of B before the next is brought in.
constexpr int64_t kMaxBlockRows = 240;

// With fewer rows than this, a product waits for B to arrive and not for arithmetic.
constexpr int64_t kRowsToHideLoads = 3;

// With fewer rows than this, a B that is too large to stay in L2 has to stream.
constexpr int64_t kRowsToCoverMemory = 48;

// Converted rows of A stay in L2 while all of a narrow B passes them, in blocks that fit L1.
constexpr int64_t kNarrowRowWords = 64 << 10;
constexpr int64_t kNarrowBlockWords = 6 << 10;
constexpr int64_t kMaxSpareWords = 128 << 10;

}  // namespace

double GemmRate() { return Simd().gemm_rate; }

int64_t PackedSize(int64_t depth, int64_t columns) {
  return depth * RoundUp(columns, Simd().panel_width);
}

void PackMatrix(const PackSource& source, int64_t depth, int64_t columns, float* packed,
                const Threads& threads) {
  // A band of the source is read across all panels, so that each of its pages is visited once.
  const int64_t band = source.n_stride == 1 ? 32 : 1024;
  const SimdTable& simd = Simd();
  const int64_t width = simd.panel_width;
  const int64_t panels = CeilDiv(columns, width);
  const double nanoseconds = 0.5 * static_cast<double>(std::min(band, depth) * width);
  threads.ParallelFor(CeilDiv(depth, band) * panels, nanoseconds, [&](int64_t begin, int64_t end) {
    for (int64_t item = begin; item < end; ++item) {
      const int64_t k = item / panels * band;
      const int64_t n = item % panels * width;
      PackSource part = source;
      part.data += k * source.k_stride + n * source.n_stride;
      if (part.scale != nullptr) part.scale += n;
      simd.pack_panel(part, std::min(band, depth - k), std::min(width, columns - n),
                      packed + n * depth + k * width);
    }
  });
}

Gemm::Gemm(RowLayout a, int64_t columns, int64_t c_stride, const Activation* activation,
           DType element)
    : simd_(&Simd()),
      a_(std::move(a)),
      rows_(a_.rows.size()),
      columns_(columns),
      c_stride_(c_stride),
      activation_(activation),
      narrow_(element != DType::kFloat32 ? &NarrowKernelFor(element) : nullptr),
      panels_{element, depth(), columns, simd_->panel_width},
      nanoseconds_(static_cast<double>(std::max(rows_, kRowsToHideLoads)) *
                   RowNanoseconds(element, depth(), columns)) {
  if (activation != nullptr) nanoseconds_ += activation->nanoseconds(rows_ * columns);
  if (narrow_ != nullptr) {
    PlanNarrowBlocks();
  } else {
    PlanSlices();
  }
}

void Gemm::PlanSlices() {
  block_rows_ = kMaxBlockRows;
  const int64_t length = a_.run_length;
  const int64_t run_count = std::ssize(a_.runs);
  if (length > kMaxSliceDepth) {
    const int64_t piece = RoundUp(CeilDiv(length, CeilDiv(length, kMaxSliceDepth)), simd_->lanes);
    for (int64_t run = 0; run < run_count; ++run) {
      for (int64_t at = 0; at < length; at += piece) {
        slices_.push_back({std::ssize(runs_), 1, std::min(piece, length - at), run * length + at});
        runs_.push_back(a_.runs[run] + at);
      }
    }
  } else {
    runs_.assign(a_.runs.begin(), a_.runs.end());
    const int64_t together =
        CeilDiv(run_count, CeilDiv(run_count, kMaxSliceDepth / std::max<int64_t>(length, 1)));
    for (int64_t run = 0; run < run_count; run += together) {
      slices_.push_back({run, std::min(together, run_count - run), length, run * length});
    }
  }
  const int64_t slice_depth = std::max<int64_t>(1, slices_[0].run_count * slices_[0].run_length);
  const int64_t unit =
      (rows_ <= simd_->tile_rows / 2 ? 4 : 2) * simd_->panel_width;  // A tile, at most.
  const int64_t widest = std::max(unit, kBlockFloats / slice_depth / unit * unit);
  block_columns_ =
      RoundUp(CeilDiv(columns_, CeilDiv(std::max<int64_t>(columns_, 1), widest)), unit);
}

void Gemm::PlanNarrowBlocks() {
  // A kernel that widens bfloat16 takes floats, two at a time, so a plain matrix will do.
  in_place_ = panels_.element == DType::kBFloat16 && narrow_->a_words == 2 && a_.rows.rank() == 1 &&
              a_.runs.size() == 1 && depth() % 2 == 0;
  // An odd number of lines, so that the rows of a tile fall into different sets.
  row_words_ = in_place_ ? 0 : panels_.padded_words() * narrow_->a_words | NarrowRows::kLineWords;
  const int64_t fit = kNarrowRowWords / (row_words_ + 1) / tile_rows() * tile_rows();
  block_rows_ =
      std::min(RoundUp(rows_, tile_rows()), std::clamp(fit, 4 * tile_rows(), kMaxBlockRows));
  const int64_t unit = rows_ <= simd_->tile_rows / 2 ? 4 : 2;  // The panels of a tile, at most.
  block_columns_ =
      std::max(unit, kNarrowBlockWords / panels_.panel_size() / unit * unit) * panels_.width;
  const int64_t widened = block_columns_ * panels_.words() * narrow_->a_words;
  if (narrow_->a_words > 1 && rows_ > tile_rows() && widened <= kMaxSpareWords)
    spare_words_ = RoundUp(widened, NarrowRows::kLineWords);
}

int64_t Gemm::scratch_bytes() const {
  if (narrow_ == nullptr) return 0;
  const int64_t rows = RoundUp(block_rows_, NarrowRows::kReadTogether);
  return (spare_words_ + rows * (row_words_ + 2) + NarrowRows::kLineWords) *
         int64_t{sizeof(int32_t)};
}

int64_t Gemm::BlockRows(int64_t left) const {
  return left <= block_rows_ ? left
                             : RoundUp(CeilDiv(left, CeilDiv(left, block_rows_)), tile_rows());
}

void Gemm::FindRows(const float* a, int64_t first, int64_t count, const float** rows) const {
  const int last = a_.rows.rank() - 1;
  while (count > 0) {
    const float* row = a;
    int64_t rest = first;
    for (int axis = last; axis > 0; --axis) {
      row += rest % a_.rows[axis] * a_.strides[axis];
      rest /= a_.rows[axis];
    }
    row += rest * a_.strides[0];
    const int64_t line = last == 0 ? count : std::min(count, a_.rows[last] - first % a_.rows[last]);
    const int64_t step = a_.strides[last];
    for (int64_t i = 0; i < line; ++i) *rows++ = row + i * step;
    first += line;
    count -= line;
  }
}

void Gemm::RunPart(const Operands& operands, int64_t row, int64_t end_row, int64_t first_column,
                   int64_t end_column) const {
  const int64_t depth = this->depth();
  const int64_t width = simd_->panel_width;
  const auto* const b = static_cast<const float*>(operands.b);
  const float* rows[kMaxBlockRows];
  GemmBlock block{.a = rows,
                  .panel_stride = depth * width,
                  .c_stride = c_stride_,
                  .finite_b = operands.finite_b};
  for (; row < end_row; row += block.rows) {
    const int64_t left = end_row - row;
    block.rows = BlockRows(left);
    block.streams = block.rows < kRowsToCoverMemory && depth * columns_ > 2 * kBlockFloats;
    FindRows(operands.a, row, block.rows, rows);
    const bool last_rows = block.rows == left && operands.next_b != nullptr;
    const float* const after = (last_rows ? operands.next_b : b) + first_column * depth;
    for (int64_t column = first_column; column < end_column; column += block.columns) {
      block.columns = std::min(block_columns_, end_column - column);
      block.c = operands.c + row * c_stride_ + column;
      const Finish finish = Advance(operands.finish, row * c_stride_ + column, column);
      const float* const panels = b + column * depth;
      for (const Slice& slice : slices_) {
        block.runs = runs_.data() + slice.first_run;
        block.run_count = slice.run_count;
        block.run_length = slice.run_length;
        block.b = panels + slice.start * width;
        block.finish =
            slice.start == 0 ? Finish{finish.bias, finish.addend} : Finish{.addend = block.c};
        block.finish.scale = finish.scale;
        block.next_b = block.b + slice.run_count * slice.run_length * width;
        if (&slice == &slices_.back()) {
          block.finish.low = finish.low;
          block.finish.high = finish.high;
          block.next_b =
              column + block.columns < end_column ? panels + block.columns * depth : after;
        }
        simd_->gemm(block);
      }
      if (activation_ != nullptr)
        activation_->Apply(block.c, c_stride_, block.rows, operands.channel + column,
                           block.columns);
    }
  }
}

void Gemm::RunNarrowPart(const Operands& operands, int64_t row, int64_t end_row,
                         int64_t first_column, int64_t end_column, int lane) const {
  const int64_t room = RoundUp(block_rows_, NarrowRows::kReadTogether);
  auto* const spare = reinterpret_cast<int32_t*>(operands.scratch + lane * scratch_bytes());
  auto* const facts = reinterpret_cast<float*>(spare + spare_words_);
  NarrowBlock block{.a = {.words = reinterpret_cast<int32_t*>(facts + 2 * room),
                          .stride = in_place_ ? a_.strides[0] : row_words_,
                          .steps = facts,
                          .zeros = facts + room},
                    .words = panels_.words(),
                    .panel_size = panels_.panel_size(),
                    .c_stride = c_stride_,
                    .spare = spare_words_ > 0 ? spare : nullptr};
  const auto panel = [&](int64_t column) {
    return static_cast<const int32_t*>(operands.b) + column / panels_.width * block.panel_size;
  };
  const float* rows[kMaxBlockRows];
  for (; row < end_row; row += block.a.count) {
    block.a.count = BlockRows(end_row - row);
    FindRows(operands.a, row, block.a.count, rows);
    if (in_place_) {
      block.a.words = reinterpret_cast<int32_t*>(const_cast<float*>(rows[0] + a_.runs[0]));
    } else {
      narrow_->convert({rows, a_.runs.data(), std::ssize(a_.runs), a_.run_length, operands.a_step},
                       block.a);
    }
    for (int64_t column = first_column; column < end_column; column += block.columns) {
      block.columns = std::min(block_columns_, end_column - column);
      block.b = panel(column);
      block.next_b =
          panel(column + block.columns < end_column ? column + block.columns : first_column);
      block.c = operands.c + row * c_stride_ + column;
      block.finish = Advance(operands.finish, row * c_stride_ + column, column);
      narrow_->multiply(block);
      if (activation_ != nullptr)
        activation_->Apply(block.c, c_stride_, block.a.count, operands.channel + column,
                           block.columns);
    }
  }
}

void Gemm::Run(const Operands& operands, const Threads& threads) const {
  // With few rows little data crosses between the cores, and each keeps its half of B in its own
  // cache, so a smaller product is worth splitting.
  const double worth = rows_ < kRowsToHideLoads ? 2.5 * nanoseconds_ : nanoseconds_;
  const int64_t parts = ThreadPool::InChunk() ? 1 : threads.Parts(worth);
  const auto run = [&](int64_t row, int64_t end_row, int64_t column, int64_t end_column, int lane) {
    if (narrow_ != nullptr) {
      RunNarrowPart(operands, row, end_row, column, end_column, lane);
    } else {
      RunPart(operands, row, end_row, column, end_column);
    }
  };
  if (parts == 1) {
    run(0, rows_, 0, columns_, 0);
    return;
  }
  // Each part reads its rows of A and its columns of B, so the squarer the less is read. Rows are
  // preferred, since the next layer then finds its input in the same core's cache.
  const int64_t strips = CeilDiv(rows_, tile_rows());
  const int64_t panels = CeilDiv(columns_, simd_->panel_width);
  const int64_t per_float = narrow_ != nullptr ? panels_.per_word() : 1;
  const bool small_b = depth() * columns_ <= 2 * kBlockFloats * per_float && strips >= 4 * parts;
  const bool by_rows = small_b || 2 * rows_ * per_float >= columns_;
  const int64_t pieces = by_rows ? strips : panels;
  const int64_t threads_count = threads.pool().threads();
  // Thin parts cost more in rereading, and in converting A again, than they gain in balance.
  const int64_t least = by_rows ? 8 : narrow_ != nullptr ? 32 : 4;
  const int64_t thick = std::max<int64_t>(1, pieces / least / threads_count) * threads_count;
  const int64_t major = std::min({parts, thick, pieces});
  const int64_t minor =
      std::min(CeilDiv(std::min(parts, threads_count), major), by_rows ? panels : strips);
  const int64_t row_parts = by_rows ? major : minor;
  const int64_t column_parts = by_rows ? minor : major;
  threads.pool().ForEachChunk(major * minor, [&](int64_t part, int lane) {
    const auto row = [&](int64_t i) {
      return std::min(rows_, strips * i / row_parts * tile_rows());
    };
    const auto column = [&](int64_t j) {
      return std::min(columns_, panels * j / column_parts * simd_->panel_width);
    };
    const int64_t i = part / column_parts;
    const int64_t j = part % column_parts;
    run(row(i), row(i + 1), column(j), column(j + 1), lane);
  });
}

}  // namespace runnel::internal

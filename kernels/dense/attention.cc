#include "kernels/dense/attention.h"

#include <algorithm>
#include <functional>
#include <memory>
#include <vector>

#include "kernels/dense/gemm.h"
#include "kernels/dense/map.h"
#include "kernels/dense/permutation.h"
#include "kernels/dense/tuned.h"
#include "kernels/engine/loop_nest.h"
#include "kernels/math/vectorized.h"

namespace runnel::internal {
namespace {

constexpr int kFirstOperand = 3;  // After q, k and v.

// The scores of this many keys stay in L1, beside the queries or the result.
constexpr int64_t kBlockKeys = 96;

// A head's keys and values lie far apart, in a few of the caches' sets. They are worth gathering if
// this many groups of queries read them, up to a size that every thread can afford.
constexpr int64_t kGroupsWorthGathering = 4;
constexpr int64_t kMaxGatheredFloats = 512 << 10;

// Matrices within a tensor.
struct Matrices {
  int64_t rows() const { return shape[shape.rank() - 2]; }
  int64_t row_stride() const { return strides.end()[-2]; }
  int64_t step() const { return strides.back(); }
  Shape batch() const { return shape.Sub(0, shape.rank() - 2); }

  // Where the matrix for a position in `all` starts, which batch() broadcasts to.
  int64_t Offset(const Shape& all, int64_t position) const {
    int64_t offset = first;
    for (int axis = all.rank() - 1; position > 0; position /= all[axis--]) {
      if (shape[axis] > 1) offset += position % all[axis] * strides[axis];
    }
    return offset;
  }

  Shape shape;
  Dims strides;
  int64_t first = 0;
};

struct Problem {
  Shape batch;
  absl::InlinedVector<Matrices, kFirstOperand + 1> inputs;
  Matrices result;
  float scale = 1;
  std::shared_ptr<const MapProgram> program;
  bool gated = false;
};

// Deals out the queries of each matrix in groups, each of which meets all the keys on one thread.
class Attender {
 public:
  explicit Attender(Problem problem)
      : simd_(&Simd()),
        p_(std::move(problem)),
        queries_(p_.result.rows()),
        keys_(k().rows()),
        depth_(k().shape.back()),
        value_depth_(v().shape.back()),
        singly_(4 * queries_ <= simd_->lanes && (k().step() == 1 || k().row_stride() == 1)),
        adds_key_bias_(AddsKeyBias()),
        groups_(singly_ ? 1 : CeilDiv(queries_, simd_->attention_width)),
        tile_floats_(singly_ ? RoundUp(keys_, kFloatsPerLine)
                             : std::min(keys_, kBlockKeys) * simd_->attention_width),
        gathered_floats_(GatheredFloats()) {}

  int64_t lane_floats() const {
    const int64_t tiles = 1 + operands() + (p_.program ? p_.program->temporaries : 0);
    const int64_t rows = singly_ ? 0 : depth_ + value_depth_ + 2;
    return gathered_floats_ +
           RoundUp(tiles * tile_floats_ + rows * simd_->attention_width, kFloatsPerLine);
  }

  double nanoseconds() const {
    constexpr double kExpNanoseconds = 3;  // For one vector.
    constexpr double kGroupNanoseconds = 150;
    // A single query waits for loads, and takes as long as a quarter of a vector of them.
    const int64_t rows = singly_ ? queries_ * simd_->lanes / 4 : RoundUp(queries_, simd_->lanes);
    const double score =
        2 * static_cast<double>(depth_ + value_depth_) / GemmRate() +
        (kExpNanoseconds + (p_.program ? p_.program->nanoseconds() : 0)) / simd_->lanes;
    return static_cast<double>(p_.batch.size()) *
           (score * static_cast<double>(rows) * static_cast<double>(keys_) +
            kGroupNanoseconds * static_cast<double>(groups_));
  }

  void operator()(const Call& call) const {
    const int64_t items = p_.batch.size() * groups_;
    const auto run = [&](int64_t begin, int64_t end, int lane) {
      float* const gathered = call.scratch<float>() + lane * lane_floats();
      float* const scratch = gathered + gathered_floats_;
      KeysAndValues head{};
      for (int64_t item = begin; item < end; ++item) {
        const int64_t first = FirstQuery(item % groups_);
        const int64_t count = FirstQuery(item % groups_ + 1) - first;
        if (singly_) {
          for (int64_t i = 0; i < count; ++i) RunOne(Locate(call, item, i), scratch);
          continue;
        }
        const Pointers at = Locate(call, item / groups_, first);
        if (item == begin || first == 0) {
          head = {at.k, k().row_stride(), at.v, v().row_stride()};
          const int64_t readers = std::min(end - item, groups_ - item % groups_);
          if (gathered_floats_ > 0 && readers >= kGroupsWorthGathering)
            head = Gather(head, gathered);
        }
        RunGroup(at, head, count, scratch);
      }
    };
    call.ParallelForLanes(items, nanoseconds() / static_cast<double>(items), run);
  }

 private:
  // Where each tensor starts, for one query.
  struct Pointers {
    const float* q;
    const float* k;
    const float* v;
    const float* operands[MapProgram::kMaxInputs];
    float* result;
  };

  // Those of one matrix.
  struct KeysAndValues {
    const float* k;
    int64_t k_stride;
    const float* v;
    int64_t v_stride;
  };

  const Matrices& q() const { return p_.inputs[0]; }
  const Matrices& k() const { return p_.inputs[1]; }
  const Matrices& v() const { return p_.inputs[2]; }
  const Matrices& operand(int i) const { return p_.inputs[kFirstOperand + i]; }
  int operands() const { return static_cast<int>(p_.inputs.size()) - kFirstOperand; }
  int adjusters() const { return operands() - (p_.gated ? 1 : 0); }  // The gate follows them.

  // Whether all that the program does is add a number for each key, as a padding mask does.
  bool AddsKeyBias() const {
    if (adjusters() != 1 || p_.program->code.size() != 1) return false;
    const MapInstruction& only = p_.program->code[0];
    return only.function == VectorFunctionOf("AddV2") && only.a != only.b &&
           operand(0).row_stride() == 0 && operand(0).step() == 1;
  }

  int64_t GatheredFloats() const {
    const int64_t floats = RoundUp(keys_ * (depth_ + value_depth_), kFloatsPerLine);
    const bool apart = k().row_stride() > depth_ || v().row_stride() > value_depth_;
    const bool pays = apart && k().step() == 1 && groups_ >= kGroupsWorthGathering;
    return pays && floats <= kMaxGatheredFloats ? floats : 0;
  }

  KeysAndValues Gather(const KeysAndValues& from, float* k) const {
    float* const v = k + keys_ * depth_;
    for (int64_t key = 0; key < keys_; ++key) {
      std::copy_n(from.k + key * from.k_stride, depth_, k + key * depth_);
      std::copy_n(from.v + key * from.v_stride, value_depth_, v + key * value_depth_);
    }
    return {k, depth_, v, value_depth_};
  }

  // Whole vectors of queries are dealt out evenly.
  int64_t FirstQuery(int64_t group) const {
    return std::min(queries_, CeilDiv(queries_, simd_->lanes) * group / groups_ * simd_->lanes);
  }

  Pointers Locate(const Call& call, int64_t matrix, int64_t query) const {
    const auto input = [&](int i, int64_t row) {
      return call.in<float>(i) + p_.inputs[i].Offset(p_.batch, matrix) +
             row * p_.inputs[i].row_stride();
    };
    Pointers at;
    at.q = input(0, query);
    at.k = input(1, 0);
    at.v = input(2, 0);
    for (int i = 0; i < operands(); ++i) at.operands[i] = input(kFirstOperand + i, query);
    at.result =
        call.out<float>(0) + p_.result.Offset(p_.batch, matrix) + query * p_.result.row_stride();
    return at;
  }

  // Runs the program over `scores`, which the other tiles follow. `load(i, tile)` gives the
  // register for operand `i`, which may use that tile.
  template <class Load>
  void Adjust(float* scores, int64_t rows, int64_t columns, int64_t stride, Load load) const {
    if (p_.program == nullptr) return;
    MapRegister registers[MapProgram::kMaxRegisters];
    MapRegister* next = registers;
    float* tile = scores;
    *next++ = {scores, stride, 1};
    for (int i = 0; i < adjusters(); ++i) *next++ = load(i, tile += tile_floats_);
    *next++ = registers[0];
    for (int i = 0; i < p_.program->temporaries; ++i) *next++ = {tile += tile_floats_, stride, 1};
    p_.program->Run(registers, rows, columns);
  }

  void RunOne(const Pointers& at, float* scores) const {
    simd_->row_product(at.q, {at.k, k().step(), k().row_stride()}, depth_, keys_, p_.scale, scores);
    Adjust(scores, 1, keys_, 0, [&](int i, float* /*tile*/) {
      return MapRegister{const_cast<float*>(at.operands[i]), 0, operand(i).step()};
    });
    simd_->softmax(scores, scores, 1, keys_, false);
    if (p_.gated)
      std::transform(scores, scores + keys_, at.operands[adjusters()], scores, std::multiplies());
    simd_->row_product(scores, {at.v, v().row_stride(), 1}, keys_, value_depth_, 1, at.result);
  }

  void RunGroup(const Pointers& at, const KeysAndValues& head, int64_t count,
                float* scratch) const {
    const int64_t width = RoundUp(count, simd_->lanes);
    float* const queries = scratch;
    float* const result = queries + depth_ * width;
    float* const largest = result + value_depth_ * width;
    AttentionBlock block{.width = width,
                         .depth = depth_,
                         .value_depth = value_depth_,
                         .scale = p_.scale,
                         .k_stride = head.k_stride,
                         .k_step = k().step(),
                         .v_stride = head.v_stride,
                         .queries = queries,
                         .scores = largest + 2 * width,
                         .largest = largest,
                         .total = largest + width,
                         .result = result};
    if (count < width) std::fill_n(queries, depth_ * width, 0.0F);
    simd_->transpose(at.q, q().row_stride(), count, depth_, queries, width);
    for (int64_t key = 0; key < keys_; key += kBlockKeys) {
      block.keys = std::min(kBlockKeys, keys_ - key);
      block.first = key == 0;
      block.last = key + block.keys == keys_;
      block.k = head.k + key * block.k_stride;
      block.v = head.v + key * block.v_stride;
      block.key_bias = adds_key_bias_ ? at.operands[0] + key : nullptr;
      simd_->score_keys(block);
      const auto load = [&](int i, float* tile) {
        const int64_t row_stride = operand(i).row_stride();
        const int64_t step = operand(i).step();
        const float* const data = at.operands[i] + key * step;
        if (row_stride == 0 || step == 0)
          return MapRegister{const_cast<float*>(data), step, row_stride};
        simd_->transpose(data, row_stride, count, block.keys, tile, width);
        return MapRegister{tile, width, 1};
      };
      if (!adds_key_bias_) Adjust(block.scores, block.keys, count, width, load);
      if (p_.gated) {
        float* const tile = block.scores + tile_floats_;  // The program is done with it.
        simd_->transpose(at.operands[adjusters()] + key, operand(adjusters()).row_stride(), count,
                         block.keys, tile, width);
        block.factors = tile;
      }
      simd_->weigh_values(block);
    }
    simd_->transpose(result, width, value_depth_, count, at.result, p_.result.row_stride());
  }

  const SimdTable* simd_;
  Problem p_;
  int64_t queries_;
  int64_t keys_;
  int64_t depth_;
  int64_t value_depth_;
  bool singly_;  // The queries would leave most of a vector idle, so they go one at a time.
  bool adds_key_bias_;
  int64_t groups_;
  int64_t tile_floats_;  // For the scores, and for each register of the program.
  int64_t gathered_floats_;
};

std::string Describe(const AttentionLayout::View& view) {
  const std::string range =
      absl::StrCat("(", view.count, " from ", view.first, " on axis ", view.axis, ")");
  return absl::StrCat(view.axis >= 0 ? range : "", Shape(view.permutation));
}

absl::StatusOr<Matrices> ReadView(const OpBuilder& op, int i, std::string_view name,
                                  const AttentionLayout::View& view) {
  RETURN_IF_ERROR(op.ExpectRank(i, name, op.shape(0).rank()));
  Shape shape = op.shape(i);
  const Dims strides = shape.Strides();
  const bool narrows = view.axis >= 0;
  if (!IsPermutation(view.permutation, shape.rank(), /*keeps_last=*/name != "k") ||
      (narrows && (view.axis >= shape.rank() || view.first < 0 || view.count < 0 ||
                   view.count > shape[view.axis] - view.first))) {
    return Invalid(name, " is ", shape, ", which has no view ", Describe(view));
  }
  if (narrows) shape[view.axis] = view.count;
  return Matrices{Shape(Permuted(shape.dims(), view.permutation)),
                  Permuted(strides, view.permutation),
                  narrows ? view.first * strides[view.axis] : 0};
}

absl::Status ReadOperands(const OpBuilder& op, const Shape& scores, Problem& p) {
  absl::InlinedVector<Shape, 4> shapes = {scores};
  for (int i = kFirstOperand; i < op.input_count(); ++i) {
    const Shape& shape = shapes.emplace_back(op.shape(i));
    ASSIGN_OR_RETURN(const Shape both, Broadcast(scores, shape));
    if (both != scores)
      return Invalid("an operand enlarges the scores from ", scores, " to ", both);
    p.inputs.push_back({Shape(Dims(scores.rank() - shape.rank(), 1)) + shape,
                        BroadcastStrides(shape, scores.rank())});
  }
  if (shapes.size() > MapProgram::kMaxInputs) return Invalid("it has too many operands");
  if (p.gated) {
    if (shapes.size() == 1 || p.inputs.back().shape.back() != scores.back())
      return Invalid("it has no gate with a column for each key");
    shapes.pop_back();
  }
  if (p.program != nullptr) return p.program->OutputShape(shapes).status();
  return shapes.size() == 1 ? absl::OkStatus() : Invalid("it has operands but no program");
}

absl::StatusOr<Kernel> Attention(OpBuilder& op) {
  const AttentionLayout& layout = *op.attr("layout").As<AttentionLayout>();
  RETURN_IF_ERROR(op.ExpectMinRank(0, "q", 2));
  ASSIGN_OR_RETURN(const Matrices q, ReadView(op, 0, "q", layout.q));
  ASSIGN_OR_RETURN(const Matrices k, ReadView(op, 1, "k", layout.k));
  ASSIGN_OR_RETURN(const Matrices v, ReadView(op, 2, "v", layout.v));
  if (q.shape.back() != k.shape.back() || k.rows() != v.rows())
    return Invalid("inner sizes differ: q is ", q.shape, ", k is ", k.shape, ", v is ", v.shape);
  if (!IsPermutation(layout.result, q.shape.rank(), /*keeps_last=*/true))
    return Invalid("it cannot permute its result by ", Shape(layout.result));
  Problem p{.inputs = {q, k, v},
            .scale = op.Float("scale"),
            .program = op.attr("program").As<MapProgram>(),
            .gated = op.Bool("gated")};
  ASSIGN_OR_RETURN(p.batch, Broadcast(q.batch(), k.batch()));
  ASSIGN_OR_RETURN(p.batch, Broadcast(p.batch, v.batch()));
  RETURN_IF_ERROR(ReadOperands(op, p.batch + Shape{q.rows(), k.rows()}, p));
  p.result.shape = p.batch + Shape{q.rows(), v.shape.back()};
  const Shape output(Permuted(p.result.shape.dims(), layout.result));
  RETURN_IF_ERROR(CheckShape(DType::kFloat32, output));
  op.Output(0, output);
  op.Flops(2 * static_cast<double>(p.result.shape.outer()) * static_cast<double>(k.rows()) *
           static_cast<double>(k.shape.back() + v.shape.back()));
  if (op.shapes_only() || output.size() == 0) return Kernel();
  if (k.rows() == 0)
    return
        [size = output.size()](const Call& call) { std::fill_n(call.out<float>(0), size, 0.0F); };
  p.result.strides = StridesBefore(layout.result, output);
  Attender attender(std::move(p));
  ScratchFloats(op, attender.lane_floats() * op.threads());
  op.ParallelCost(attender.nanoseconds());
  return attender;
}

constexpr OpDef kOps[] = {
    {"_Attention",
     "q: float32, k: float32, v: float32, operands: N * float32 -> output: float32; scale: f, "
     "layout: native(AttentionLayout), program: native(MapProgram) = null, gated: b = false",
     Attention}};

}  // namespace

std::string AttentionLayout::ToString() const {
  return absl::StrCat("q", Describe(q), " k", Describe(k), " v", Describe(v), " result",
                      Shape(result));
}

OpTable AttentionOps() { return kOps; }

}  // namespace runnel::internal

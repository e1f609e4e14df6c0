// The LSTM and GRU cells that TensorFlow has as single ops. One step is a composition, which the
// passes fuse. A whole sequence is a kernel, so that its Plan does not grow with its length.

#include <algorithm>
#include <array>

#include "kernels/dense/gemm.h"
#include "kernels/environment.h"
#include "kernels/math/vectorized.h"
#include "kernels/op.h"

namespace runnel::internal {
namespace {

using Ref = Expansion::Ref;

// The inputs of an LSTM from x on, and its outputs.
enum LstmInput { kX, kCellBefore, kHiddenBefore, kWeights, kPeepI, kPeepF, kPeepO, kBias };
enum LstmOutput { kI, kCell, kF, kO, kCandidate, kSquashedCell, kHidden, kLstmOutputs };

absl::Status ExpectShape(const OpBuilder& op, int input, std::string_view name,
                         const Shape& shape) {
  if (op.shape(input) == shape) return absl::OkStatus();
  return Invalid(name, " must be ", shape, " but is ", op.shape(input));
}

// x is input `first`, and its last two sizes are the batch and the features. Returns the cells.
absl::StatusOr<int64_t> CheckLstm(OpBuilder& op, int first, int x_rank) {
  RETURN_IF_ERROR(op.ExpectRank(first + kX, "x", x_rank));
  RETURN_IF_ERROR(op.ExpectRank(first + kCellBefore, "cs_prev", 2));
  const Shape& x = op.shape(first + kX);
  const int64_t cells = op.shape(first + kCellBefore)[1];
  const Shape state = {x[x_rank - 2], cells};
  RETURN_IF_ERROR(ExpectShape(op, first + kCellBefore, "cs_prev", state));
  RETURN_IF_ERROR(ExpectShape(op, first + kHiddenBefore, "h_prev", state));
  RETURN_IF_ERROR(ExpectShape(op, first + kWeights, "w", {x.back() + cells, 4 * cells}));
  RETURN_IF_ERROR(ExpectShape(op, first + kBias, "b", {4 * cells}));
  for (const int peephole : {kPeepI, kPeepF, kPeepO}) {
    if (op.Bool("use_peephole"))
      RETURN_IF_ERROR(ExpectShape(op, first + peephole, "each of wci, wcf and wco", {cells}));
  }
  return cells;
}

// [x, h] w + b
Ref Dense(Expansion& e, Ref x, Ref h, Ref w, Ref b) {
  return e.Op("BiasAdd", {e.Op("MatMul", {e.Op("ConcatV2", {x, h, e.Int(1)}), w}), b});
}

Ref SplitColumns(Expansion& e, Ref x, int parts) {
  return e.Op("Split", {e.Number(DType::kInt32, 1), x}, {{"num_split", parts}});
}

absl::StatusOr<Kernel> LstmCell(OpBuilder& op) {
  RETURN_IF_ERROR(CheckLstm(op, 0, 2).status());
  Expansion e;
  const auto in = Expansion::Input;
  const auto number = [&](float x) { return e.Number(DType::kFloat32, x); };
  const auto gate = [&](Ref sum, Ref cell, int peephole) {
    if (op.Bool("use_peephole")) sum = e.Op("AddV2", {sum, e.Op("Mul", {cell, in(peephole)})});
    return e.Op("Sigmoid", {sum});
  };
  const Ref sums = SplitColumns(e, Dense(e, in(kX), in(kHiddenBefore), in(kWeights), in(kBias)), 4);
  const Ref i = gate(sums, in(kCellBefore), kPeepI);
  const Ref candidate = e.Op("Tanh", {sums.Output(1)});
  const Ref f = gate(e.Op("AddV2", {sums.Output(2), number(op.Float("forget_bias"))}),
                     in(kCellBefore), kPeepF);
  Ref cell = e.Op("AddV2", {e.Op("Mul", {i, candidate}), e.Op("Mul", {f, in(kCellBefore)})});
  if (const float clip = op.Float("cell_clip"); clip > 0)
    cell = e.Op("Maximum", {e.Op("Minimum", {cell, number(clip)}), number(-clip)});
  const Ref o = gate(sums.Output(3), cell, kPeepO);
  const Ref squashed = e.Op("Tanh", {cell});
  const Ref hidden = e.Op("Mul", {o, squashed});
  return op.Expand(std::move(e), {i, cell, f, o, candidate, squashed, hidden});
}

absl::StatusOr<Kernel> GruCell(OpBuilder& op) {
  RETURN_IF_ERROR(op.ExpectRank(0, "x", 2));
  RETURN_IF_ERROR(op.ExpectRank(1, "h_prev", 2));
  const int64_t cells = op.shape(1)[1];
  const int64_t depth = op.shape(0)[1] + cells;
  RETURN_IF_ERROR(ExpectShape(op, 1, "h_prev", {op.shape(0)[0], cells}));
  RETURN_IF_ERROR(ExpectShape(op, 2, "w_ru", {depth, 2 * cells}));
  RETURN_IF_ERROR(ExpectShape(op, 3, "w_c", {depth, cells}));
  RETURN_IF_ERROR(ExpectShape(op, 4, "b_ru", {2 * cells}));
  RETURN_IF_ERROR(ExpectShape(op, 5, "b_c", {cells}));
  Expansion e;
  const auto in = Expansion::Input;
  const Ref reset = SplitColumns(e, e.Op("Sigmoid", {Dense(e, in(0), in(1), in(2), in(4))}), 2);
  const Ref update = reset.Output(1);
  const Ref candidate = e.Op("Tanh", {Dense(e, in(0), e.Op("Mul", {in(1), reset}), in(3), in(5))});
  const Ref kept = e.Op("Mul", {update, e.Op("Sub", {in(1), candidate})});
  const Ref hidden = e.Op("AddV2", {kept, candidate});
  return op.Expand(std::move(e), {reset, update, candidate, hidden});
}

// The elementwise part of an LSTM's step, for one row of the batch.
struct LstmGates {
  int64_t cells;
  bool candidate_second;  // Of the four gates' columns. Otherwise the forget gate is.
  bool peephole;
  float forget_bias;
  float clip;
  uint8_t sigmoid = VectorFunctionOf("Sigmoid");
  uint8_t tanh = VectorFunctionOf("Tanh");

  void Map(uint8_t function, float* from, float* to) const {
    const MapInstruction code = {.function = function, .out = 1};
    const MapRegister registers[] = {{from, cells, 1}, {to, cells, 1}};
    Simd().map(&code, 1, registers, 1, cells);
  }

  void Gate(float* sum, const float* cell, const float* peep, float* to) const {
    for (int64_t j = 0; peephole && j < cells; ++j) sum[j] += cell[j] * peep[j];
    Map(sigmoid, sum, to);
  }

  // `peeps` are those of the input, forget and output gates. Overwrites `sums`.
  void Step(float* sums, const float* before, const std::array<const float*, 3>& peeps,
            const std::array<float*, kLstmOutputs>& out) const {
    float* const forget = sums + (candidate_second ? 2 : 1) * cells;
    for (int64_t j = 0; j < cells; ++j) forget[j] += forget_bias;
    Gate(sums, before, peeps[0], out[kI]);
    Gate(forget, before, peeps[1], out[kF]);
    Map(tanh, sums + (candidate_second ? 1 : 2) * cells, out[kCandidate]);
    for (int64_t j = 0; j < cells; ++j) {
      const float cell = out[kI][j] * out[kCandidate][j] + out[kF][j] * before[j];
      out[kCell][j] = clip > 0 ? std::clamp(cell, -clip, clip) : cell;
    }
    Gate(sums + 3 * cells, out[kCell], peeps[2], out[kO]);
    Map(tanh, out[kCell], out[kSquashedCell]);
    for (int64_t j = 0; j < cells; ++j) out[kHidden][j] = out[kO][j] * out[kSquashedCell][j];
  }
};

// `sums` has x w + b for every step, and `w` is the weights' rows for h. Steps from seq_len_max on
// are zero.
absl::StatusOr<Kernel> LstmSteps(OpBuilder& op) {
  constexpr int kFirst = 1;
  const Shape& sums = op.shape(kFirst + kX);
  const int64_t batch = sums[1];
  const int64_t cells = sums[2] / 4;
  for (int i = 0; i < kLstmOutputs; ++i) op.Output(i, {sums[0], batch, cells});
  if (op.shapes_only() || sums.size() == 0) return Kernel();
  const auto pack = [cells](const float* w, Allocator* allocator,
                            const Threads& threads) -> absl::StatusOr<Value> {
    ASSIGN_OR_RETURN(Value packed,
                     Value::Allocate(DType::kFloat32, {PackedSize(cells, 4 * cells)}, allocator));
    PackMatrix({w, 4 * cells, 1}, cells, 4 * cells, packed.data<float>(), threads);
    return packed;
  };
  Value constant;
  if (const Value* const w = op.constant(kFirst + kWeights)) {
    ASSIGN_OR_RETURN(constant, op.Pack({w}, absl::StrCat("recurrent", cells), [&] {
      return pack(w->data<float>(), op.environment().allocator, Threads(op.environment().pool));
    }));
  }
  const Gemm gemm(RowLayout::Matrix(batch, cells, cells), 4 * cells, 4 * cells);
  const LstmGates gates = {cells, op.Bool("candidate_second"), op.Bool("use_peephole"),
                           op.Float("forget_bias"), op.Float("cell_clip")};
  op.Scratch(sums.size(1, 3) * static_cast<int64_t>(sizeof(float)));
  op.ParallelCost(gemm.nanoseconds() * static_cast<double>(sums[0]) +
                  static_cast<double>(sums.size()));
  return [=, most = sums[0], size = batch * cells](const Call& call) -> absl::Status {
    const auto in = [&](int input) { return call.in<float>(kFirst + input); };
    const int64_t steps = *call.in<int64_t>(0);
    if (steps < 0 || steps > most)
      return Invalid("seq_len_max is ", steps, " but x has ", most, " steps");
    ASSIGN_OR_RETURN(const Value weights,
                     constant.has_value() ? constant : pack(in(kWeights), call.allocator(), call));
    for (int64_t t = 0; t < steps; ++t) {
      const float* const hidden =
          t > 0 ? call.out<float>(kHidden) + (t - 1) * size : in(kHiddenBefore);
      const float* const cell = t > 0 ? call.out<float>(kCell) + (t - 1) * size : in(kCellBefore);
      gemm.Run({hidden, weights.data(), call.scratch<float>(), {.addend = in(kX) + 4 * t * size}},
               call);
      for (int64_t at = 0; at < size; at += cells) {
        std::array<float*, kLstmOutputs> out;
        for (int i = 0; i < kLstmOutputs; ++i) out[i] = call.out<float>(i) + t * size + at;
        gates.Step(call.scratch<float>() + 4 * at, cell + at, {in(kPeepI), in(kPeepF), in(kPeepO)},
                   out);
      }
    }
    for (int i = 0; i < kLstmOutputs; ++i)
      std::fill(call.out<float>(i) + steps * size, call.out<float>(i) + most * size, 0);
    return absl::OkStatus();
  };
}

// The inputs' part of every step is one large product, ahead of the steps.
absl::StatusOr<Kernel> BlockLstm(OpBuilder& op) {
  RETURN_IF_ERROR(op.ExpectRank(0, "seq_len_max", 0));
  ASSIGN_OR_RETURN(const int64_t cells, CheckLstm(op, 1, 3));
  const Shape& x = op.shape(1 + kX);
  Expansion e;
  const auto in = [](int input) { return Expansion::Input(1 + input); };
  const auto rows = [&](int64_t first, int64_t count) {
    return e.Op("Slice", {in(kWeights), e.Ints(Dims{first, 0}), e.Ints(Dims{count, 4 * cells})});
  };
  const Ref product = e.Op("MatMul", {e.Reshape(in(kX), {x.outer(), x[2]}), rows(0, x[2])});
  const Ref sums = e.Reshape(e.Op("BiasAdd", {product, in(kBias)}), {x[0], x[1], 4 * cells});
  const bool first_version = op.op_name() == "BlockLSTM";
  const Ref steps = e.Op("_LstmSteps",
                         {Expansion::Input(0), sums, in(kCellBefore), in(kHiddenBefore),
                          rows(x[2], cells), in(kPeepI), in(kPeepF), in(kPeepO)},
                         {{"candidate_second", first_version},
                          {"forget_bias", first_version ? op.Float("forget_bias") : 0.0F},
                          {"cell_clip", op.Float("cell_clip")},
                          {"use_peephole", op.Bool("use_peephole")}});
  std::vector<Ref> outputs(kLstmOutputs);
  for (int i = 0; i < kLstmOutputs; ++i) outputs[i] = steps.Output(i);
  return op.Expand(std::move(e), std::move(outputs));
}

#define LSTM_INPUTS "x: T, cs_prev: T, h_prev: T, w: T, wci: T, wcf: T, wco: T"
#define LSTM_RESULTS \
  " -> i: T, cs: T, f: T, o: T, ci: T, co: T, h: T; T: float16|float32, use_peephole: b = false, "

constexpr OpDef kOps[] = {
    {"LSTMBlockCell", LSTM_INPUTS ", b: T" LSTM_RESULTS "forget_bias: f = 1, cell_clip: f = 3",
     LstmCell, kWidenHalves},
    {"BlockLSTM",
     "seq_len_max: int64, " LSTM_INPUTS ", b: T" LSTM_RESULTS
     "forget_bias: f = 1, cell_clip: f = 3",
     BlockLstm, kWidenHalves},
    {"BlockLSTMV2", "seq_len_max: int64, " LSTM_INPUTS ", b: T" LSTM_RESULTS "cell_clip: f = 0",
     BlockLstm, kWidenHalves},
    {"_LstmSteps",
     "seq_len_max: int64, " LSTM_INPUTS LSTM_RESULTS
     "forget_bias: f, cell_clip: f, candidate_second: b",
     LstmSteps},
    {"GRUBlockCell",
     "x: T, h_prev: T, w_ru: T, w_c: T, b_ru: T, b_c: T -> r: T, u: T, c: T, h: T; T: float32",
     GruCell},
};

#undef LSTM_INPUTS
#undef LSTM_RESULTS

}  // namespace

OpTable RecurrentOps() { return kOps; }

}  // namespace runnel::internal

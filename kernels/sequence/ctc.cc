// Decoders for connectionist temporal classification (Graves et al., 2006): from scores of
// [time, batch, classes] to sequences of labels, as sparse tensors.

#include <algorithm>
#include <cmath>
#include <limits>

#include "absl/container/flat_hash_map.h"
#include "kernels/op.h"

namespace runnel::internal {
namespace {

using Labels = std::vector<int64_t>;

absl::Status CheckScores(const OpBuilder& op) {
  RETURN_IF_ERROR(op.ExpectRank(0, "inputs", 3));
  const Shape& shape = op.shape(0);
  if (shape[0] == 0 || shape[2] == 0)
    return Invalid("inputs ", shape, " have no steps or no classes");
  if (op.shape(1) != Shape{shape[1]})
    return Invalid("sequence_length is ", op.shape(1), " but inputs are ", shape);
  return absl::OkStatus();
}

// Calls `visit` with the scores of each step of sequence `b`.
template <class T>
absl::Status ForEachStep(const Call& call, int64_t b,
                         absl::FunctionRef<absl::Status(std::span<const T>)> visit) {
  const Shape& shape = call.shape(0);
  const int64_t length = call.in<int32_t>(1)[b];
  if (length > shape[0])
    return Invalid("sequence_length[", b, "] is ", length, " but there are ", shape[0], " steps");
  for (int64_t t = 0; t < length; ++t)
    RETURN_IF_ERROR(visit(std::span(call.in<T>(0) + (t * shape[1] + b) * shape[2], shape[2])));
  return absl::OkStatus();
}

// The outputs are the indices of each path, their values, their shapes, and the scores.
void DeclarePaths(OpBuilder& op, int paths) {
  for (int i = 0; i < 2 * paths; ++i) op.Dynamic(i);
  for (int i = 0; i < paths; ++i) op.Output(2 * paths + i, {2});
  op.Output(3 * paths, {op.shape(0)[1], paths});
}

absl::Status WritePath(const Call& call, int path, int paths, const std::vector<Labels>& batch) {
  int64_t total = 0;
  int64_t longest = 0;
  for (const Labels& labels : batch) {
    total += std::ssize(labels);
    longest = std::max(longest, std::ssize(labels));
  }
  ASSIGN_OR_RETURN(int64_t* indices, call.Allocate<int64_t>(path, {total, 2}));
  ASSIGN_OR_RETURN(int64_t* values, call.Allocate<int64_t>(paths + path, {total}));
  for (int64_t b = 0; b < std::ssize(batch); ++b) {
    for (int64_t i = 0; i < std::ssize(batch[b]); ++i) {
      *indices++ = b;
      *indices++ = i;
      *values++ = batch[b][i];
    }
  }
  call.out<int64_t>(2 * paths + path)[0] = std::ssize(batch);
  call.out<int64_t>(2 * paths + path)[1] = longest;
  return absl::OkStatus();
}

absl::StatusOr<Kernel> Greedy(OpBuilder& op) {
  RETURN_IF_ERROR(CheckScores(op));
  const int64_t classes = op.shape(0)[2];
  const int64_t given = op.Int("blank_index");
  if (given < -classes || given >= classes)
    return Invalid("blank_index is ", given, " but there are ", classes, " classes");
  DeclarePaths(op, 1);
  return Dispatch(kFloats, op.dtype(0), [&]<class T>() -> absl::StatusOr<Kernel> {
    return
        [blank = (given + classes) % classes, merge = op.Bool("merge_repeated")](const Call& call) {
          std::vector<Labels> batch(call.shape(0)[1]);
          for (int64_t b = 0; b < std::ssize(batch); ++b) {
            T& cost = call.out<T>(3)[b] = 0;
            int64_t previous = -1;
            RETURN_IF_ERROR(ForEachStep<T>(call, b, [&](std::span<const T> scores) {
              const int64_t best = std::ranges::max_element(scores) - scores.begin();
              cost -= scores[best];
              if (best != blank && !(merge && best == previous)) batch[b].push_back(best);
              previous = best;
              return absl::OkStatus();
            }));
          }
          return WritePath(call, 0, 1, batch);
        };
  });
}

// The likeliest prefixes of one sequence so far. The last class is the blank.
template <class T>
class Beam {
 public:
  Beam(int64_t width, Allocator* allocator) : width_(width), allocator_(allocator) {
    prefixes_.push_back({.now = {.total = 0, .blank = 0}});
  }

  absl::Status Step(std::span<const T> scores) {
    const T largest = std::ranges::max(scores);
    T sum = 0;
    for (const T score : scores) sum += std::exp(score - largest);
    const T offset = largest + std::log(sum);

    const std::vector<int64_t> previous = Ranked();
    for (const int64_t i : previous) prefixes_[i].before = prefixes_[i].now;
    for (const int64_t i : previous) {
      Prefix& p = prefixes_[i];
      if (p.parent >= 0) {
        if (IsKept(p.parent)) p.now.label = LogSum(p.now.label, Extensible(p.parent, p.label));
        p.now.label += scores[p.label] - offset;
      }
      p.now.blank = p.before.total + scores.back() - offset;
      p.now.total = LogSum(p.now.blank, p.now.label);
    }
    std::ranges::make_heap(kept_, Likelier());
    for (const int64_t i : previous) {
      if (!Qualifies(prefixes_[i].before.total)) continue;
      for (int64_t label = 0; label + 1 < std::ssize(scores); ++label)
        Extend(i, label, scores[label] - offset + Extensible(i, label));
      RETURN_IF_ERROR(CountMemory());
    }
    return absl::OkStatus();
  }

  // The likeliest first.
  std::vector<int64_t> Ranked() const {
    std::vector<int64_t> order = kept_;
    std::ranges::stable_sort(order, Likelier());
    return order;
  }

  T LogProbability(int64_t i) const { return prefixes_[i].now.total; }

  Labels LabelsOf(int64_t i, bool merge_repeated) const {
    Labels labels;
    for (; prefixes_[i].parent >= 0; i = prefixes_[i].parent) labels.push_back(prefixes_[i].label);
    if (merge_repeated) labels.erase(std::unique(labels.begin(), labels.end()), labels.end());
    std::ranges::reverse(labels);
    return labels;
  }

 private:
  static constexpr T kNever = -std::numeric_limits<T>::infinity();

  // Log probabilities of a prefix: in all, ending in a blank, and ending in its last label.
  struct Chances {
    T total = kNever;
    T blank = kNever;
    T label = kNever;
  };

  struct Prefix {
    int64_t parent = -1;
    int64_t label = -1;
    Chances before;
    Chances now;
  };

  static T LogSum(T a, T b) {
    if (a == kNever || b == kNever) return a == kNever ? b : a;
    // In float32 whatever T is, as in TensorFlow.
    return std::max(a, b) + std::log1p(std::exp(static_cast<float>(-std::abs(a - b))));
  }

  // NaN comes last.
  auto Likelier() const {
    return [this](int64_t a, int64_t b) {
      return std::fmax(LogProbability(a), kNever) > std::fmax(LogProbability(b), kNever);
    };
  }

  bool IsKept(int64_t i) const { return LogProbability(i) != kNever; }
  bool Qualifies(T total) const {
    return total > kNever && (std::ssize(kept_) < width_ || total > LogProbability(kept_.front()));
  }

  // A label can follow itself only after a blank.
  T Extensible(int64_t i, int64_t label) const {
    return prefixes_[i].label == label ? prefixes_[i].before.blank : prefixes_[i].before.total;
  }

  void Extend(int64_t parent, int64_t label, T total) {
    const auto known = children_.find(std::pair(parent, label));
    const bool is_new = known == children_.end();
    const int64_t child = is_new ? std::ssize(prefixes_) : known->second;
    if (!is_new && IsKept(child)) return;
    if (!Qualifies(total)) {
      if (!is_new) prefixes_[child].before = {};
      return;
    }
    if (is_new) {
      children_[std::pair(parent, label)] = child;
      prefixes_.push_back({parent, label});
    }
    if (std::ssize(kept_) == width_) {
      std::ranges::pop_heap(kept_, Likelier());
      prefixes_[kept_.back()].now = {};
      kept_.pop_back();
    }
    prefixes_[child].now = {.total = total, .label = total};
    kept_.push_back(child);
    std::ranges::push_heap(kept_, Likelier());
  }

  // A wide beam grows exponentially, so the allocator is made to count the containers' memory.
  absl::Status CountMemory() {
    constexpr int64_t kBytesPerPrefix = 2 * sizeof(Prefix);
    const int64_t bytes = kBytesPerPrefix * static_cast<int64_t>(prefixes_.capacity());
    if (counted_.size() >= bytes) return absl::OkStatus();
    counted_.Reset();
    ASSIGN_OR_RETURN(counted_, Value::Allocate(DType::kUint8, {bytes}, allocator_));
    return absl::OkStatus();
  }

  int64_t width_;
  Allocator* allocator_;
  Value counted_;
  std::vector<Prefix> prefixes_;
  absl::flat_hash_map<std::pair<int64_t, int64_t>, int64_t> children_;  // By parent and label.
  std::vector<int64_t> kept_ = {0};  // A heap, with the least likely at its front.
};

absl::StatusOr<Kernel> BeamSearch(OpBuilder& op) {
  RETURN_IF_ERROR(CheckScores(op));
  const int64_t width = op.Int("beam_width");
  const int paths = op.output_count() / 3;
  if (paths < 1 || paths > width)
    return Invalid("top_paths is ", paths, " but must be from 1 to beam_width, ", width);
  DeclarePaths(op, paths);
  op.Cost(10 * static_cast<double>(width) * static_cast<double>(op.shape(0).size()));
  return Dispatch(kFloats, op.dtype(0), [&]<class T>() -> absl::StatusOr<Kernel> {
    return [=, merge = op.Bool("merge_repeated")](const Call& call) -> absl::Status {
      std::vector<std::vector<Labels>> decoded(paths);
      for (int64_t b = 0; b < call.shape(0)[1]; ++b) {
        Beam<T> beam(width, call.allocator());
        RETURN_IF_ERROR(
            ForEachStep<T>(call, b, [&](std::span<const T> s) { return beam.Step(s); }));
        const std::vector<int64_t> best = beam.Ranked();
        if (std::ssize(best) < paths)
          return Invalid("sequence ", b, " has ", best.size(), " paths but top_paths is ", paths);
        for (int path = 0; path < paths; ++path) {
          decoded[path].push_back(beam.LabelsOf(best[path], merge));
          call.out<T>(3 * paths)[b * paths + path] = beam.LogProbability(best[path]);
        }
      }
      for (int path = 0; path < paths; ++path)
        RETURN_IF_ERROR(WritePath(call, path, paths, decoded[path]));
      return absl::OkStatus();
    };
  });
}

constexpr OpDef kOps[] = {
    {"CTCGreedyDecoder",
     "inputs: T, sequence_length: int32 -> decoded_indices: int64, decoded_values: int64, "
     "decoded_shape: int64, log_probability: T; T: float32|float64, merge_repeated: b = false, "
     "blank_index: i = -1",
     Greedy},
    {"CTCBeamSearchDecoder",
     "inputs: T, sequence_length: int32 -> decoded_indices: top_paths * int64, "
     "decoded_values: top_paths * int64, decoded_shape: top_paths * int64, log_probability: T; "
     "T: float32|float64, beam_width: i, top_paths: i, merge_repeated: b = true",
     BeamSearch},
};

}  // namespace

OpTable CtcOps() { return kOps; }

}  // namespace runnel::internal

// Non-maximum suppression: keeping the best of each cluster of overlapping boxes.

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "kernels/op.h"

namespace runnel::internal {
namespace {

// Two opposite corners, as y, x, y, x.
constexpr int kBoxSize = 4;

float IntersectionOverUnion(const float* a, const float* b) {
  float area_a = 1;
  float area_b = 1;
  float shared = 1;
  for (const int axis : {0, 1}) {
    const auto [a_low, a_high] = std::minmax(a[axis], a[axis + 2]);
    const auto [b_low, b_high] = std::minmax(b[axis], b[axis + 2]);
    area_a *= a_high - a_low;
    area_b *= b_high - b_low;
    shared *= std::max(std::min(a_high, b_high) - std::max(a_low, b_low), 0.0F);
  }
  return area_a <= 0 || area_b <= 0 ? 0 : shared / (area_a + area_b - shared);
}

struct Detection {
  float score;
  int32_t box;
  int32_t label = 0;
  int32_t compared = 0;  // With how many of the kept boxes.
};

struct Criteria {
  int64_t most;
  float overlap;                                          // Above this, a box is dropped.
  float score = -std::numeric_limits<float>::infinity();  // A box must score above this.
  float sigma = 0;  // If positive, overlaps lower a box's score instead of dropping it.

  absl::Status Check() const {
    if (most < 0) return Invalid("max_output_size is ", most, " but must not be negative");
    if (!(overlap >= 0 && overlap <= 1))
      return Invalid("iou_threshold is ", overlap, " but must be in [0, 1]");
    if (!(sigma >= 0)) return Invalid("soft_nms_sigma is ", sigma, " but must not be negative");
    return absl::OkStatus();
  }
};

// Boxes and their scores, each a fixed number of floats after the one before.
struct Candidates {
  int64_t count;
  const float* boxes;
  int64_t box_step;
  const float* scores;
  int64_t score_step;

  const float* box(int64_t i) const { return boxes + i * box_step; }
};

// The boxes to keep, best first. Ties go to the lower index.
std::vector<Detection> Suppress(const Candidates& all, const Criteria& criteria) {
  std::vector<Detection> heap;
  for (int32_t i = 0; i < all.count; ++i) {
    if (const float score = all.scores[i * all.score_step]; score > criteria.score)
      heap.push_back({score, i});
  }
  const auto worse = [](const Detection& a, const Detection& b) {
    return a.score < b.score || (a.score == b.score && a.box > b.box);
  };
  std::ranges::make_heap(heap, worse);
  std::vector<Detection> kept;
  while (std::ssize(kept) < criteria.most && !heap.empty()) {
    std::ranges::pop_heap(heap, worse);
    Detection next = heap.back();
    heap.pop_back();
    const float before = next.score;
    bool alive = true;
    for (int64_t k = std::ssize(kept) - 1; alive && k >= next.compared; --k) {
      const float overlap = IntersectionOverUnion(all.box(next.box), all.box(kept[k].box));
      if (criteria.sigma > 0) next.score *= std::exp(-0.5F / criteria.sigma * overlap * overlap);
      alive = criteria.sigma > 0 ? next.score > criteria.score : overlap <= criteria.overlap;
    }
    if (!alive) continue;
    if (next.score == before) {
      kept.push_back(next);
    } else {  // Another box may now be better.
      next.compared = static_cast<int32_t>(kept.size());
      heap.push_back(next);
      std::ranges::push_heap(heap, worse);
    }
  }
  return kept;
}

absl::Status ExpectScalarsFrom(const OpBuilder& op, int first) {
  for (int i = first; i < op.input_count(); ++i)
    RETURN_IF_ERROR(op.ExpectRank(i, "a limit or a threshold", 0));
  return absl::OkStatus();
}

// Each version adds an input or an output to the one before.
absl::StatusOr<Kernel> NonMaxSuppression(OpBuilder& op) {
  RETURN_IF_ERROR(op.ExpectRank(1, "scores", 1));
  const int64_t count = op.shape(1)[0];
  if (op.shape(0) != Shape{count, kBoxSize} || !std::in_range<int32_t>(count))
    return Invalid("boxes are ", op.shape(0), " for scores of ", op.shape(1));
  RETURN_IF_ERROR(ExpectScalarsFrom(op, 2));
  const int inputs = op.input_count();
  const int outputs = op.output_count();
  const bool padded = outputs > 1 && op.Bool("pad_to_max_output_size");
  const bool with_scores = outputs == 3;
  ASSIGN_OR_RETURN(const int64_t padded_size, padded ? op.IntOf(2) : 0);
  for (int i = 0; i < (with_scores ? 2 : 1); ++i)
    padded ? op.Output(i, {padded_size}) : op.Dynamic(i);
  if (outputs > 1) op.Output(outputs - 1, {});
  return [=, fixed_overlap =
                 inputs == 3 ? op.Float("iou_threshold") : 0](const Call& call) -> absl::Status {
    Criteria criteria{.most = *call.in<int32_t>(2),
                      .overlap = inputs > 3 ? *call.in<float>(3) : fixed_overlap};
    if (inputs > 4) criteria.score = *call.in<float>(4);
    if (inputs > 5) criteria.sigma = *call.in<float>(5);
    RETURN_IF_ERROR(criteria.Check());
    const std::vector<Detection> kept =
        Suppress({count, call.in<float>(0), kBoxSize, call.in<float>(1), 1}, criteria);
    const auto emit = [&]<class T>(int output, T Detection::* field) -> absl::Status {
      ASSIGN_OR_RETURN(T* const out,
                       padded ? call.out<T>(output) : call.Allocate<T>(output, {std::ssize(kept)}));
      std::fill_n(out, padded_size, 0);
      std::ranges::transform(kept, out, field);
      return absl::OkStatus();
    };
    if (outputs > 1) *call.out<int32_t>(outputs - 1) = static_cast<int32_t>(kept.size());
    if (with_scores) RETURN_IF_ERROR(emit(1, &Detection::score));
    return emit(0, &Detection::box);
  };
}

// Suppresses within each class of each image, and keeps the best over all classes.
absl::StatusOr<Kernel> CombinedNonMaxSuppression(OpBuilder& op) {
  RETURN_IF_ERROR(op.ExpectRank(1, "scores", 3));
  const Shape& scores = op.shape(1);
  const int64_t batch = scores[0];
  const int64_t count = scores[1];
  const int64_t classes = scores[2];
  const bool shared = op.shape(0) == Shape{batch, count, 1, kBoxSize};
  if ((!shared && op.shape(0) != scores + Shape{kBoxSize}) ||
      !std::in_range<int32_t>(std::max(count, classes))) {
    return Invalid("boxes are ", op.shape(0), " for scores of ", scores);
  }
  RETURN_IF_ERROR(ExpectScalarsFrom(op, 2));
  ASSIGN_OR_RETURN(const int64_t per_class, op.IntOf(2));
  ASSIGN_OR_RETURN(int64_t total, op.IntOf(3));
  if (per_class <= 0 || total <= 0)
    return Invalid("the limits, ", per_class, " for a class and ", total,
                   " in all, must be positive");
  if (op.Bool("pad_per_class")) total = std::min(total, per_class * classes);
  op.Output(0, {batch, total, kBoxSize});
  op.Output(1, {batch, total});
  op.Output(2, {batch, total});
  op.Output(3, {batch});
  return [=, clip = op.Bool("clip_boxes")](const Call& call) -> absl::Status {
    const Criteria criteria{
        .most = per_class, .overlap = *call.in<float>(4), .score = *call.in<float>(5)};
    RETURN_IF_ERROR(criteria.Check());
    for (const int i : {0, 1, 2})
      std::fill_n(call.out<float>(i), batch * total * (i == 0 ? kBoxSize : 1), 0);
    const int64_t box_step = (shared ? 1 : classes) * kBoxSize;
    for (int64_t image = 0; image < batch; ++image) {
      const auto of_class = [&](int64_t label) {
        return Candidates{
            count, call.in<float>(0) + image * count * box_step + (shared ? 0 : label * kBoxSize),
            box_step, call.in<float>(1) + image * count * classes + label, classes};
      };
      std::vector<Detection> found;
      for (int32_t label = 0; label < classes && count > 0; ++label) {
        for (const Detection& kept : Suppress(of_class(label), criteria))
          found.push_back({kept.score, kept.box, label});
      }
      std::ranges::stable_sort(found, std::greater(), &Detection::score);
      const int64_t valid = std::min(total, std::ssize(found));
      call.out<int32_t>(3)[image] = static_cast<int32_t>(valid);
      for (int64_t i = 0, place = image * total; i < valid; ++i, ++place) {
        const float* const box = of_class(found[i].label).box(found[i].box);
        std::transform(box, box + kBoxSize, call.out<float>(0) + place * kBoxSize,
                       [&](float x) { return clip ? std::clamp(x, 0.0F, 1.0F) : x; });
        call.out<float>(1)[place] = found[i].score;
        call.out<float>(2)[place] = static_cast<float>(found[i].label);
      }
    }
    return absl::OkStatus();
  };
}

constexpr OpDef kOps[] = {
    {"NonMaxSuppression",
     "boxes: float32, scores: float32, max_output_size: int32 -> selected_indices: int32; "
     "iou_threshold: f = 0.5",
     NonMaxSuppression},
    {"NonMaxSuppressionV2",
     "boxes: T, scores: T, max_output_size: int32, iou_threshold: U -> selected_indices: int32; "
     "T: float16|float32, U: float16|float32",
     NonMaxSuppression, kWidenHalves},
    {"NonMaxSuppressionV3",
     "boxes: T, scores: T, max_output_size: int32, iou_threshold: U, score_threshold: U -> "
     "selected_indices: int32; T: float16|float32, U: float16|float32",
     NonMaxSuppression, kWidenHalves},
    {"NonMaxSuppressionV4",
     "boxes: T, scores: T, max_output_size: int32, iou_threshold: U, score_threshold: U -> "
     "selected_indices: int32, valid_outputs: int32; T: float16|float32, U: float16|float32, "
     "pad_to_max_output_size: b = false",
     NonMaxSuppression, kWidenHalves},
    {"NonMaxSuppressionV5",
     "boxes: T, scores: T, max_output_size: int32, iou_threshold: T, score_threshold: T, "
     "soft_nms_sigma: T -> selected_indices: int32, selected_scores: T, valid_outputs: int32; "
     "T: float16|float32, pad_to_max_output_size: b = false",
     NonMaxSuppression, kWidenHalves},
    {"CombinedNonMaxSuppression",
     "boxes: float32, scores: float32, max_output_size_per_class: int32, max_total_size: int32, "
     "iou_threshold: float32, score_threshold: float32 -> nmsed_boxes: float32, "
     "nmsed_scores: float32, nmsed_classes: float32, valid_detections: int32; "
     "pad_per_class: b = false, clip_boxes: b = true",
     CombinedNonMaxSuppression},
};

}  // namespace

OpTable SuppressionOps() { return kOps; }

}  // namespace runnel::internal

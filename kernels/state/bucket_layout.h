#ifndef RUNNEL_KERNELS_STATE_BUCKET_LAYOUT_H_
#define RUNNEL_KERNELS_STATE_BUCKET_LAYOUT_H_

#include <cstdint>
#include <utility>
#include <vector>

#include "core/value.h"

namespace runnel::internal {

// How TensorFlow lays out a DenseHashTable: open addressing over a power of two of buckets, with
// steps of 1, 2, 3 and so on. It exports those buckets, and on import adopts them as they are, so a
// checkpoint must have each key where its look-up will search.
//
// In every `keys` here, key `i` is the `i`th run of as many elements as the empty key has.
class BucketLayout {
 public:
  // `markers` are owned: the key of empty buckets, and then that of deleted ones, if there is one.
  static absl::StatusOr<BucketLayout> Make(std::vector<Value> markers, int64_t min_buckets,
                                           float max_load);

  const Shape& key_shape() const { return markers_[0].shape(); }

  bool IsMarker(const Value& keys, int64_t i) const;

  // Whether `keys` are buckets in which a look-up meets key `i` in another before it comes to `i`.
  // TensorFlow leaves such a stale entry behind when it updates a key that lies past a deleted one.
  bool IsShadowed(const Value& keys, int64_t i) const;

  // The buckets' keys and values, as two matrices. `keys` are distinct and no markers, and `values`
  // has a row for each.
  absl::StatusOr<std::pair<Value, Value>> Spread(const Value& keys, const Value& values,
                                                 Allocator* allocator) const;

 private:
  BucketLayout() = default;

  int64_t width() const { return markers_[0].size(); }
  bool Equal(const Value& a, int64_t i, const Value& b, int64_t j) const;
  uint64_t Hash(const Value& keys, int64_t i) const;
  int64_t Probe(const Value& buckets, const Value& keys, int64_t i) const;

  std::vector<Value> markers_;
  int64_t min_buckets_ = 0;
  double max_load_ = 0;
};

}  // namespace runnel::internal

#endif  // RUNNEL_KERNELS_STATE_BUCKET_LAYOUT_H_

#include "kernels/state/bucket_layout.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <string>

#include "kernels/call.h"
#include "kernels/text/hashes.h"

namespace runnel::internal {
namespace {

constexpr int64_t kMinBuckets = 4;

// No tensor can be this long, so growth may stop here and leave the refusal to the allocation.
constexpr int64_t kTooManyBuckets = int64_t{1} << 48;

bool IsBucketCount(int64_t count) {
  return count >= kMinBuckets && std::has_single_bit(static_cast<uint64_t>(count));
}

// An integer is its own hash.
uint64_t HashElement(const Value& keys, int64_t at) {
  if (keys.dtype() == DType::kString) return MurmurHash64(keys.data<std::string>()[at]);
  return static_cast<uint64_t>(Indices(keys.dtype(), keys.data())[at]);
}

void CopyRow(const Value& from, int64_t i, const Value& to, int64_t row) {
  const int64_t width = to.shape()[1];
  const size_t bytes = width * SizeOf(to.dtype());
  CopyElements(to.dtype(), from.data() + i * bytes, to.data() + row * bytes, width);
}

}  // namespace

absl::StatusOr<BucketLayout> BucketLayout::Make(std::vector<Value> markers, int64_t min_buckets,
                                                float max_load) {
  const Value& empty = markers[0];
  if (empty.shape().rank() > 1 || empty.size() == 0) {
    return Invalid("empty_key is ", empty.shape(), " but must be a scalar or a non-empty vector");
  }
  if (markers.back().shape() != empty.shape()) {
    return Invalid("empty_key is ", empty.shape(), " but deleted_key is ", markers.back().shape());
  }
  if (markers.size() > 1 && Identical(empty, markers[1])) {
    return Invalid("empty_key and deleted_key must differ");
  }
  if (!IsBucketCount(min_buckets)) {
    return Invalid("initial_num_buckets is ", min_buckets, " but must be a power of two from ",
                   kMinBuckets, " on");
  }
  if (!(max_load > 0 && max_load < 1)) {
    return Invalid("max_load_factor is ", max_load, " but must be between 0 and 1");
  }
  BucketLayout layout;
  layout.markers_ = std::move(markers);
  layout.min_buckets_ = min_buckets;
  layout.max_load_ = max_load;
  return layout;
}

bool BucketLayout::Equal(const Value& a, int64_t i, const Value& b, int64_t j) const {
  if (a.dtype() == DType::kString) {
    const std::string* const first = a.data<std::string>() + i * width();
    return std::equal(first, first + width(), b.data<std::string>() + j * width());
  }
  const size_t bytes = markers_[0].bytes();
  return std::memcmp(a.data() + i * bytes, b.data() + j * bytes, bytes) == 0;
}

uint64_t BucketLayout::Hash(const Value& keys, int64_t i) const {
  constexpr uint64_t kGoldenRatio = 0x9E3779B97F4A7800;  // As TensorFlow rounds it.
  if (width() == 1) return HashElement(keys, i);
  uint64_t hash = 0;
  for (int64_t at = i * width(); at < (i + 1) * width(); ++at) {
    hash ^= HashElement(keys, at) + kGoldenRatio + (hash << 10) + (hash >> 4);
  }
  return hash;
}

// The first bucket on the way of key `i` that holds it or is empty. There is one such, and the way
// passes every bucket.
int64_t BucketLayout::Probe(const Value& buckets, const Value& keys, int64_t i) const {
  const auto mask = static_cast<uint64_t>(buckets.shape()[0] - 1);
  for (uint64_t position = Hash(keys, i), step = 1;; position += step++) {
    const auto bucket = static_cast<int64_t>(position & mask);
    if (Equal(buckets, bucket, keys, i) || Equal(buckets, bucket, markers_[0], 0)) return bucket;
  }
}

bool BucketLayout::IsMarker(const Value& keys, int64_t i) const {
  return std::ranges::any_of(markers_, [&](const Value& key) { return Equal(key, 0, keys, i); });
}

bool BucketLayout::IsShadowed(const Value& keys, int64_t i) const {
  const Shape& shape = keys.shape();
  if (shape.rank() != 2 || shape[1] != width() || !IsBucketCount(shape[0])) return false;
  const int64_t found = Probe(keys, keys, i);
  return found != i && Equal(keys, found, keys, i);
}

absl::StatusOr<std::pair<Value, Value>> BucketLayout::Spread(const Value& keys, const Value& values,
                                                             Allocator* allocator) const {
  const int64_t count = values.shape()[0];
  const int64_t value_width = values.shape().Sub(1).size();
  int64_t buckets = min_buckets_;
  while (buckets<kTooManyBuckets&& static_cast<double>(count)> static_cast<double>(buckets) *
         max_load_) {
    buckets *= 2;
  }
  ASSIGN_OR_RETURN(Value bucket_keys,
                   Value::Allocate(markers_[0].dtype(), {buckets, width()}, allocator));
  ASSIGN_OR_RETURN(Value bucket_values,
                   Value::Zeros(values.dtype(), {buckets, value_width}, allocator));
  for (int64_t bucket = 0; bucket < buckets; ++bucket) CopyRow(markers_[0], 0, bucket_keys, bucket);
  for (int64_t i = 0; i < count; ++i) {
    const int64_t bucket = Probe(bucket_keys, keys, i);
    CopyRow(keys, i, bucket_keys, bucket);
    CopyRow(values, i, bucket_values, bucket);
  }
  return std::pair(std::move(bucket_keys), std::move(bucket_values));
}

}  // namespace runnel::internal

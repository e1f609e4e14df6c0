// The hash functions that saved models depend on, bit for bit.

#ifndef RUNNEL_KERNELS_TEXT_HASHES_H_
#define RUNNEL_KERNELS_TEXT_HASHES_H_

#include <cstdint>
#include <string_view>

namespace runnel::internal {

// FarmHash's Fingerprint64.
uint64_t Fingerprint64(std::string_view bytes);

// How TensorFlow joins two fingerprints.
uint64_t JoinFingerprints(uint64_t a, uint64_t b);

// MurmurHash64A, by default with TensorFlow's seed.
uint64_t MurmurHash64(std::string_view bytes, uint64_t seed = 0xDECAFCAFFE);

// SipHash-2-4.
uint64_t SipHash(std::string_view bytes, uint64_t key0, uint64_t key1);

}  // namespace runnel::internal

#endif  // RUNNEL_KERNELS_TEXT_HASHES_H_

#include "kernels/text/hashes.h"

#include <algorithm>
#include <bit>
#include <utility>

namespace runnel::internal {
namespace {

using std::rotl;
using std::rotr;

constexpr uint64_t kFarm0 = 0xC3A5C85C97CB3127;
constexpr uint64_t kFarm1 = 0xB492B66FBE98F273;
constexpr uint64_t kFarm2 = 0x9AE16A3B2F90404F;
constexpr uint64_t kMurmur = 0xC6A4A7935BD1E995;

// The little-endian integer in the `count` bytes from `offset`.
uint64_t Word(std::string_view bytes, size_t offset, size_t count = 8) {
  uint64_t word = 0;
  std::copy_n(bytes.data() + offset, count, reinterpret_cast<char*>(&word));
  return word;
}

uint64_t Fold(uint64_t x) { return x ^ x >> 47; }

uint64_t Mix(uint64_t u, uint64_t v, uint64_t factor) {
  return Fold((v ^ Fold((u ^ v) * factor)) * factor) * factor;
}

uint64_t FingerprintUpTo16(std::string_view bytes, uint64_t factor) {
  const size_t size = bytes.size();
  if (size >= 8) {
    const uint64_t head = Word(bytes, 0) + kFarm2;
    const uint64_t tail = Word(bytes, size - 8);
    return Mix(rotr(tail, 37) * factor + head, (rotr(head, 25) + tail) * factor, factor);
  }
  if (size >= 4) return Mix(size + (Word(bytes, 0, 4) << 3), Word(bytes, size - 4, 4), factor);
  if (size == 0) return kFarm2;
  const uint64_t front = Word(bytes, 0, 1) + (Word(bytes, size / 2, 1) << 8);
  const uint64_t back = size + (Word(bytes, size - 1, 1) << 2);
  return Fold(front * kFarm2 ^ back * kFarm0) * kFarm2;
}

uint64_t FingerprintUpTo64(std::string_view bytes, uint64_t factor) {
  const size_t size = bytes.size();
  // Mixes four words into a partial sum and a hash.
  const auto round = [factor](uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t salt) {
    const uint64_t sum = rotr(a + b, 43) + rotr(c, 30) + d;
    return std::pair(sum, Mix(sum, a + rotr(b + salt, 18) + c, factor));
  };
  const uint64_t head = Word(bytes, 0) * (size <= 32 ? kFarm1 : kFarm2);
  const auto [sum, hash] = round(head, Word(bytes, 8), Word(bytes, size - 8) * factor,
                                 Word(bytes, size - 16) * kFarm2, kFarm2);
  if (size <= 32) return hash;
  return round(Word(bytes, 16) * factor, Word(bytes, 24), (sum + Word(bytes, size - 32)) * factor,
               (hash + Word(bytes, size - 24)) * factor, head)
      .second;
}

// The state of a fingerprint of more than 64 bytes.
struct LongFingerprint {
  using Pair = std::pair<uint64_t, uint64_t>;

  static Pair Absorb32(std::string_view bytes, uint64_t a, uint64_t b) {
    const uint64_t first = a + Word(bytes, 0);
    const uint64_t sum = first + Word(bytes, 8) + Word(bytes, 16);
    return {sum + Word(bytes, 24), rotr(b + first + Word(bytes, 24), 21) + rotr(sum, 44) + first};
  }

  void Absorb64(std::string_view block, uint64_t factor, uint64_t weight) {
    x = rotr(x + y + v.first + Word(block, 8), 37) * factor ^ w.second * weight;
    y = rotr(y + v.second + Word(block, 48), 42) * factor + v.first * weight + Word(block, 40);
    z = rotr(z + w.first, 33) * factor;
    v = Absorb32(block, v.second * factor, x + w.first);
    w = Absorb32(block.substr(32), z + w.second, y + Word(block, 16));
    std::swap(x, z);
  }

  uint64_t Of(std::string_view bytes) {
    const size_t size = bytes.size();
    x += Word(bytes, 0);
    for (size_t at = 0; at + 64 < size; at += 64) Absorb64(bytes.substr(at), kFarm1, 1);
    const uint64_t factor = kFarm1 + (z & 0xFF) * 2;
    w.first += (size - 1) % 64;
    v.first += w.first;
    w.first += v.first;
    Absorb64(bytes.substr(size - 64), factor, 9);
    return Mix(Mix(v.first, w.first, factor) + Fold(y) * kFarm0 + z,
               Mix(v.second, w.second, factor) + x, factor);
  }

  static constexpr uint64_t kSeed = 81;
  uint64_t x = kSeed * kFarm2;
  uint64_t y = kSeed * kFarm1 + 113;
  uint64_t z = Fold(y * kFarm2 + 113) * kFarm2;
  Pair v = {};
  Pair w = {};
};

}  // namespace

uint64_t Fingerprint64(std::string_view bytes) {
  const uint64_t factor = kFarm2 + bytes.size() * 2;
  if (bytes.size() <= 16) return FingerprintUpTo16(bytes, factor);
  if (bytes.size() <= 64) return FingerprintUpTo64(bytes, factor);
  return LongFingerprint().Of(bytes);
}

uint64_t JoinFingerprints(uint64_t a, uint64_t b) {
  return Fold(Fold((a ^ kMurmur ^ Fold(b * kMurmur) * kMurmur) * kMurmur) * kMurmur);
}

uint64_t MurmurHash64(std::string_view bytes, uint64_t seed) {
  uint64_t hash = seed ^ bytes.size() * kMurmur;
  for (; bytes.size() >= 8; bytes.remove_prefix(8)) {
    hash = (hash ^ Fold(Word(bytes, 0) * kMurmur) * kMurmur) * kMurmur;
  }
  if (!bytes.empty()) hash = (hash ^ Word(bytes, 0, bytes.size())) * kMurmur;
  return Fold(Fold(hash) * kMurmur);
}

uint64_t SipHash(std::string_view bytes, uint64_t key0, uint64_t key1) {
  uint64_t a = key0 ^ 0x736F6D6570736575;
  uint64_t b = key1 ^ 0x646F72616E646F6D;
  uint64_t c = key0 ^ 0x6C7967656E657261;
  uint64_t d = key1 ^ 0x7465646279746573;
  const auto stir = [&](int rounds) {
    for (int i = 0; i < rounds; ++i) {
      a += b;
      b = rotl(b, 13) ^ a;
      c += d;
      d = rotl(d, 16) ^ c;
      a = rotl(a, 32);
      c += b;
      b = rotl(b, 17) ^ c;
      a += d;
      d = rotl(d, 21) ^ a;
      c = rotl(c, 32);
    }
  };
  const auto absorb = [&](uint64_t word) {
    d ^= word;
    stir(2);
    a ^= word;
  };
  const uint64_t size = bytes.size();
  for (; bytes.size() >= 8; bytes.remove_prefix(8)) absorb(Word(bytes, 0));
  absorb(Word(bytes, 0, bytes.size()) | size << 56);
  c ^= 0xFF;
  stir(4);
  return a ^ b ^ c ^ d;
}

}  // namespace runnel::internal

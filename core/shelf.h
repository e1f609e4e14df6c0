// Lets threads reuse objects from one Run to the next without sharing a lock or a cache line.

#ifndef RUNNEL_CORE_SHELF_H_
#define RUNNEL_CORE_SHELF_H_

#include <array>
#include <atomic>
#include <cstddef>
#include <memory>

namespace runnel::internal {

// Fields that different threads write stand this far apart.
inline constexpr size_t kCacheLine = 64;

// Threads are dealt in turn onto this many places. Two on one place are slower, and still right.
inline constexpr int kPlaces = 64;

inline int PlaceOfThisThread() {
  static constinit std::atomic<unsigned> threads = 0;
  static constinit thread_local int place = -1;
  if (place < 0) [[unlikely]]
    place = static_cast<int>(threads.fetch_add(1, std::memory_order_relaxed) % kPlaces);
  return place;
}

// Up to kPlaces idle objects. A thread gets back the one that it put there, if that is still there,
// and otherwise any. Thread-safe, with no lock.
template <class T>
class Shelf {
 public:
  ~Shelf() { Clear(); }

  // Null if there is none.
  std::unique_ptr<T> Take() {
    for (int i = 0, own = PlaceOfThisThread(); i < kPlaces; ++i) {
      std::atomic<T*>& item = places_[(own + i) % kPlaces].item;
      if (item.load() == nullptr) continue;
      if (T* const taken = item.exchange(nullptr)) return std::unique_ptr<T>(taken);
    }
    return nullptr;
  }

  // Destroys `object` if there is no room.
  void Put(std::unique_ptr<T> object) {
    T* const given = object.release();
    for (int i = 0, own = PlaceOfThisThread(); i < kPlaces; ++i) {
      T* none = nullptr;
      if (places_[(own + i) % kPlaces].item.compare_exchange_strong(none, given)) return;
    }
    delete given;
  }

  void Clear() {
    for (Place& place : places_) delete place.item.exchange(nullptr);
  }

 private:
  struct alignas(kCacheLine) Place {
    std::atomic<T*> item = nullptr;
  };

  std::array<Place, kPlaces> places_;
};

}  // namespace runnel::internal

#endif  // RUNNEL_CORE_SHELF_H_

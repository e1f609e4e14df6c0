// TF_TString. TensorFlow's headers read and free these inline, so the layout is fixed. The first
// field is the size times 4 plus the TF_TString_Type:
//
//   small    uint8 size; up to 22 bytes and a NUL
//   large    uint64 size; uint64 capacity; a pointer from malloc()
//   offset   uint32 size; uint32 distance from the string's own address
//   view     uint64 size; a pointer; null

#include <bit>
#include <cstdlib>
#include <cstring>

#include "runnel/c_api.h"

namespace {

constexpr size_t kSmallCapacity = sizeof(TF_TString) - 2;

uint64_t Head(size_t size, TF_TString_Type type) { return size << 2 | type; }
uint64_t WordOf(const char* pointer) { return reinterpret_cast<uint64_t>(pointer); }
char* PointerIn(uint64_t word) { return std::bit_cast<char*>(word); }

}  // namespace

void TF_StringInit(TF_TString* string) { *string = {}; }

TF_TString_Type TF_StringGetType(const TF_TString* string) {
  return static_cast<TF_TString_Type>(string->words[0] & 3);
}

size_t TF_StringGetSize(const TF_TString* string) {
  constexpr uint64_t kMasks[] = {UINT8_MAX, UINT64_MAX, UINT32_MAX, UINT64_MAX};
  return (string->words[0] & kMasks[TF_StringGetType(string)]) >> 2;
}

size_t TF_StringGetCapacity(const TF_TString* string) {
  const size_t capacities[] = {kSmallCapacity, string->words[1], 0, 0};
  return capacities[TF_StringGetType(string)];
}

const char* TF_StringGetDataPointer(const TF_TString* string) {
  const TF_TString_Type type = TF_StringGetType(string);
  if (type == TF_TSTR_LARGE || type == TF_TSTR_VIEW)
    return PointerIn(string->words[type == TF_TSTR_LARGE ? 2 : 1]);
  return reinterpret_cast<const char*>(string) +
         (type == TF_TSTR_SMALL ? 1 : string->words[0] >> 32);
}

void TF_StringDealloc(TF_TString* string) {
  if (TF_StringGetType(string) != TF_TSTR_LARGE) return;
  std::free(PointerIn(string->words[2]));
  *string = {};
}

void TF_StringAssignView(TF_TString* string, const char* bytes, size_t size) {
  TF_StringDealloc(string);
  *string = {{Head(size, TF_TSTR_VIEW), WordOf(bytes), 0}};
}

// With no memory, the string is left empty.
void TF_StringCopy(TF_TString* string, const char* bytes, size_t size) {
  TF_TString copy = {};
  if (size <= kSmallCapacity) {
    copy.words[0] = Head(size, TF_TSTR_SMALL);
  } else if (char* const large = static_cast<char*>(std::calloc(size + 1, 1))) {
    copy = {{Head(size, TF_TSTR_LARGE), size, WordOf(large)}};
  }
  if (TF_StringGetSize(&copy) > 0)
    std::memcpy(const_cast<char*>(TF_StringGetDataPointer(&copy)), bytes, size);
  TF_StringDealloc(string);
  *string = copy;
}

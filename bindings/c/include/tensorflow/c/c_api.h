// Runnel's C API, for sources that include TensorFlow's. The package's other headers under
// tensorflow/c include this one.

#ifndef RUNNEL_TENSORFLOW_C_C_API_H_
#define RUNNEL_TENSORFLOW_C_C_API_H_

#include <runnel/c_api.h>  // IWYU pragma: export

#define TF_COMPLEX TF_COMPLEX64

// TensorFlow has these names for the string functions in its headers alone.
static inline void TF_TString_Init(TF_TString* string) { TF_StringInit(string); }
static inline void TF_TString_Dealloc(TF_TString* string) { TF_StringDealloc(string); }
static inline void TF_TString_Copy(TF_TString* string, const char* bytes, size_t size) {
  TF_StringCopy(string, bytes, size);
}
static inline void TF_TString_AssignView(TF_TString* string, const char* bytes, size_t size) {
  TF_StringAssignView(string, bytes, size);
}
static inline const char* TF_TString_GetDataPointer(const TF_TString* string) {
  return TF_StringGetDataPointer(string);
}
static inline size_t TF_TString_GetSize(const TF_TString* string) {
  return TF_StringGetSize(string);
}
static inline size_t TF_TString_GetCapacity(const TF_TString* string) {
  return TF_StringGetCapacity(string);
}
static inline TF_TString_Type TF_TString_GetType(const TF_TString* string) {
  return TF_StringGetType(string);
}

#endif  // RUNNEL_TENSORFLOW_C_C_API_H_

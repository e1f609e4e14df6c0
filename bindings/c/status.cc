// Statuses and buffers.

#include "bindings/c/status.h"

#include <climits>
#include <cstdlib>
#include <cstring>

namespace runnel::capi {
namespace {

// Null if there is no memory.
void* Fill(TF_Buffer& buffer, size_t length) {
  void* const data = std::malloc(length + 1);
  buffer = {data, data != nullptr ? length : 0, [](void* bytes, size_t) { std::free(bytes); }};
  return data;
}

}  // namespace

void Parse(const void* bytes, size_t length, google::protobuf::Message& message) {
  if (length <= INT_MAX && message.ParseFromArray(bytes, static_cast<int>(length))) return;
  Throw(Invalid("the bytes are not a valid ", message.GetDescriptor()->name()));
}

void Serialize(const google::protobuf::Message& message, TF_Buffer* buffer) {
  if (buffer->data != nullptr) Throw(Invalid("the buffer for the result is not empty"));
  const size_t length = message.ByteSizeLong();
  if (length > INT_MAX)
    Throw(
        internal::PastLimit("the result is larger than the 2 GiB that a protocol buffer can hold"));
  if (Fill(*buffer, length) == nullptr) throw std::bad_alloc();
  message.SerializeWithCachedSizesToArray(static_cast<uint8_t*>(const_cast<void*>(buffer->data)));
}

}  // namespace runnel::capi

const char* TF_Version() { return "2.19.0"; }

TF_Status* TF_NewStatus() { return new TF_Status; }
void TF_DeleteStatus(TF_Status* status) { delete status; }
TF_Code TF_GetCode(const TF_Status* status) { return status->code; }
const char* TF_Message(const TF_Status* status) { return status->message.c_str(); }

void TF_SetStatus(TF_Status* status, TF_Code code, const char* message) {
  status->code = code;
  status->message = code == TF_OK || message == nullptr ? "" : message;
}

TF_Buffer* TF_NewBuffer() { return new TF_Buffer{}; }
TF_Buffer TF_GetBuffer(TF_Buffer* buffer) { return *buffer; }

TF_Buffer* TF_NewBufferFromString(const void* bytes, size_t length) {
  TF_Buffer* const buffer = TF_NewBuffer();
  if (void* data = runnel::capi::Fill(*buffer, length); data != nullptr && length > 0)
    std::memcpy(data, bytes, length);
  return buffer;
}

void TF_DeleteBuffer(TF_Buffer* buffer) {
  if (buffer != nullptr && buffer->data_deallocator != nullptr)
    buffer->data_deallocator(const_cast<void*>(buffer->data), buffer->length);
  delete buffer;
}

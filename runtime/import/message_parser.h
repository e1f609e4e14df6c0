// Runs protobuf's parsers within bounds, and without their logging.

#ifndef RUNNEL_RUNTIME_IMPORT_MESSAGE_PARSER_H_
#define RUNNEL_RUNTIME_IMPORT_MESSAGE_PARSER_H_

#include <string_view>

#include "core/mapped_file.h"
#include "core/status.h"
#include "google/protobuf/message.h"

namespace runnel::internal {

struct MessageSource {
  std::string_view name;  // For errors.
  std::string_view bytes;
  const MappedFile* file = nullptr;  // If `bytes` are its, each page is evicted once parsed.
};

// Unknown fields are skipped. `message` is on an arena of its own.
absl::Status ParseMessage(const MessageSource& source, bool text,
                          google::protobuf::Message& message);

}  // namespace runnel::internal

#endif  // RUNNEL_RUNTIME_IMPORT_MESSAGE_PARSER_H_

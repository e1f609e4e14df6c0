// Tells what a model file is from its content.

#ifndef RUNNEL_RUNTIME_IMPORT_FILE_FORMAT_H_
#define RUNNEL_RUNTIME_IMPORT_FILE_FORMAT_H_

#include <string_view>

#include "core/status.h"

namespace runnel::internal {

struct FileFormat {
  enum Message { kGraphDef, kMetaGraph, kSavedModel };

  Message message = kGraphDef;
  bool text = false;
};

// If `bytes` are no model, the error says what they are and what to do, and calls them `name`.
absl::StatusOr<FileFormat> IdentifyFormat(std::string_view bytes, std::string_view name);

inline constexpr std::string_view kUtf8ByteOrderMark = "\xEF\xBB\xBF";

}  // namespace runnel::internal

#endif  // RUNNEL_RUNTIME_IMPORT_FILE_FORMAT_H_

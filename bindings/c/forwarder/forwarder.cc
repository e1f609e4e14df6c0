// The package's libtensorflow.so.2, whose every function jumps to that of librunnel_c.so.2.
//
// People link libtensorflow into /usr/local/lib or into a binding's folder. The loader then looks
// for the libraries that it needs beside the link, and not beside the file. So this one needs none,
// and opens the real library by the path that its own resolves to.

#include <dlfcn.h>

#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "runnel/c_api.h"

#if defined(__x86_64__)
#define JUMP_THROUGH(slot) "jmp *" #slot "(%rip)\n"
#elif defined(__aarch64__)
#define JUMP_THROUGH(slot) "adrp x16, " #slot "\nldr x16, [x16, :lo12:" #slot "]\nbr x16\n"
#endif

extern "C" {
#define FUNCTION(name)                                                                      \
  [[gnu::used]] void* slot_##name;                                                          \
  asm(".pushsection .text\n.balign 8\n.globl " #name "\n.type " #name ", %function\n" #name \
      ":\n" JUMP_THROUGH(slot_##name) ".popsection");
#include "bindings/c/forwarder/functions.inc"
#undef FUNCTION
}

namespace {

constexpr char kLibrary[] = "librunnel_c.so.2";

// If that does not open, functions do nothing and return zero, and every status gives the reason.
char reason[2 * PATH_MAX];
void* Nothing() { return nullptr; }
char* Reason() { return reason; }
TF_Code Failure() { return TF_FAILED_PRECONDITION; }

void* OpenLibrary() {
  Dl_info self{};
  char path[PATH_MAX + sizeof(kLibrary)];
  if (dladdr(reason, &self) == 0 || realpath(self.dli_fname, path) == nullptr) return nullptr;
  std::memcpy(std::strrchr(path, '/') + 1, kLibrary, sizeof(kLibrary));
  return dlopen(path, RTLD_NOW | RTLD_LOCAL);
}

[[gnu::constructor]] void FillSlots() {
  void* const library = OpenLibrary();
#define FUNCTION(name) \
  slot_##name = library != nullptr ? dlsym(library, #name) : reinterpret_cast<void*>(Nothing);
#include "bindings/c/forwarder/functions.inc"
#undef FUNCTION
  if (library != nullptr) return;
  const char* const error = dlerror();
  std::snprintf(reason, sizeof(reason),
                "Runnel's libtensorflow.so.2 needs the rest of its package, so link to it instead "
                "of copying it: %s",
                error != nullptr ? error : "its own path is unknown");
  slot_TF_NewStatus = slot_TF_Message = slot_TF_Version = reinterpret_cast<void*>(Reason);
  slot_TF_GetCode = reinterpret_cast<void*>(Failure);
}

}  // namespace

#ifndef RUNNEL_EXPORT_H_
#define RUNNEL_EXPORT_H_

#if __cplusplus <= 201703L
#error "Runnel needs C++20: compile with -std=c++20 or later."
#include <runnel needs C++20>  // Stops the compiler, which would bury that under other errors.
#endif

// Marks what the shared library exports. Everything else in it is hidden.
#define RUNNEL_API __attribute__((visibility("default")))

#endif  // RUNNEL_EXPORT_H_

#ifndef RUNNEL_EXPORT_H_
#define RUNNEL_EXPORT_H_

// Marks what the shared library exports. Everything else in it is hidden.
#define RUNNEL_API __attribute__((visibility("default")))

#endif  // RUNNEL_EXPORT_H_

// The part of TensorFlow's C API that lib/compat/libtensorflow.so.2 has, with the same binary
// interface. Use this header or TensorFlow's own, not both.
//
// A function with a TF_Status sets it, to success too. Each TF_New... has a TF_Delete..., which
// takes null, and may be called on any thread and in any order. Graphs, sessions and contexts are
// thread-safe.

#ifndef RUNNEL_C_API_H_
#define RUNNEL_C_API_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)
// NOLINTBEGIN(modernize-use-using): this is C.

// That of the TensorFlow whose behaviour this follows.
const char* TF_Version(void);

// ---- Status

typedef enum TF_Code {
  TF_OK,
  TF_CANCELLED,
  TF_UNKNOWN,
  TF_INVALID_ARGUMENT,
  TF_DEADLINE_EXCEEDED,
  TF_NOT_FOUND,
  TF_ALREADY_EXISTS,
  TF_PERMISSION_DENIED,
  TF_RESOURCE_EXHAUSTED,
  TF_FAILED_PRECONDITION,
  TF_ABORTED,
  TF_OUT_OF_RANGE,
  TF_UNIMPLEMENTED,
  TF_INTERNAL,
  TF_UNAVAILABLE,
  TF_DATA_LOSS,
  TF_UNAUTHENTICATED
} TF_Code;

typedef struct TF_Status TF_Status;
TF_Status* TF_NewStatus(void);
void TF_DeleteStatus(TF_Status* status);
void TF_SetStatus(TF_Status* status, TF_Code code, const char* message);
TF_Code TF_GetCode(const TF_Status* status);
const char* TF_Message(const TF_Status* status);  // Valid until the status changes.

// ---- Buffers. Deleting one calls its deallocator, if it has one.

typedef struct TF_Buffer {
  const void* data;
  size_t length;
  void (*data_deallocator)(void* data, size_t length);
} TF_Buffer;

TF_Buffer* TF_NewBuffer(void);
TF_Buffer* TF_NewBufferFromString(const void* bytes, size_t length);  // A copy.
void TF_DeleteBuffer(TF_Buffer* buffer);
TF_Buffer TF_GetBuffer(TF_Buffer* buffer);

// ---- Strings, the elements of a TF_STRING tensor. All zeros is an empty one.

typedef struct TF_TString {
  uint64_t words[3];
} TF_TString;

typedef enum TF_TString_Type {
  TF_TSTR_SMALL,
  TF_TSTR_LARGE,
  TF_TSTR_OFFSET,
  TF_TSTR_VIEW
} TF_TString_Type;

void TF_StringInit(TF_TString* string);
void TF_StringCopy(TF_TString* string, const char* bytes, size_t size);
void TF_StringAssignView(TF_TString* string, const char* bytes, size_t size);  // No copy.
void TF_StringDealloc(TF_TString* string);
const char* TF_StringGetDataPointer(const TF_TString* string);
size_t TF_StringGetSize(const TF_TString* string);
size_t TF_StringGetCapacity(const TF_TString* string);
TF_TString_Type TF_StringGetType(const TF_TString* string);

// ---- Tensors

typedef enum TF_DataType {
  TF_FLOAT = 1,
  TF_DOUBLE,
  TF_INT32,
  TF_UINT8,
  TF_INT16,
  TF_INT8,
  TF_STRING,
  TF_COMPLEX64,
  TF_INT64,
  TF_BOOL,
  TF_QINT8,
  TF_QUINT8,
  TF_QINT32,
  TF_BFLOAT16,
  TF_QINT16,
  TF_QUINT16,
  TF_UINT16,
  TF_COMPLEX128,
  TF_HALF,
  TF_RESOURCE,
  TF_VARIANT,
  TF_UINT32,
  TF_UINT64,
  TF_FLOAT8_E5M2,
  TF_FLOAT8_E4M3FN,
  TF_FLOAT_REF = 101  // A reference variable has its base type plus 100.
} TF_DataType;

size_t TF_DataTypeSize(TF_DataType type);  // 0 for strings, resources and variants.

// Each is null if the shape is invalid or needs more than `length` bytes. Strings in a tensor that
// the caller made are the caller's to deallocate.
typedef struct TF_Tensor TF_Tensor;
TF_Tensor* TF_NewTensor(TF_DataType type, const int64_t* dims, int rank, void* data, size_t length,
                        void (*deallocator)(void* data, size_t length, void* argument),
                        void* argument);
TF_Tensor* TF_AllocateTensor(TF_DataType type, const int64_t* dims, int rank, size_t length);
void TF_DeleteTensor(TF_Tensor* tensor);
TF_DataType TF_TensorType(const TF_Tensor* tensor);
int TF_NumDims(const TF_Tensor* tensor);
int64_t TF_Dim(const TF_Tensor* tensor, int axis);
int64_t TF_TensorElementCount(const TF_Tensor* tensor);
size_t TF_TensorByteSize(const TF_Tensor* tensor);
void* TF_TensorData(const TF_Tensor* tensor);
// Makes `to` share the elements of `from`, as another type and shape of the same size.
void TF_TensorBitcastFrom(const TF_Tensor* from, TF_DataType type, TF_Tensor* to,
                          const int64_t* dims, int rank, TF_Status* status);

// ---- Graphs. One lives, with its operations, until it and all its sessions are deleted.

typedef struct TF_Graph TF_Graph;
typedef struct TF_Operation TF_Operation;

typedef struct TF_Output {
  TF_Operation* oper;
  int index;
} TF_Output;

typedef struct TF_Input {
  TF_Operation* oper;
  int index;
} TF_Input;

TF_Graph* TF_NewGraph(void);
void TF_DeleteGraph(TF_Graph* graph);
TF_Operation* TF_GraphOperationByName(TF_Graph* graph, const char* name);
TF_Operation* TF_GraphNextOperation(TF_Graph* graph, size_t* position);  // From 0, until null.
void TF_GraphToGraphDef(TF_Graph* graph, TF_Buffer* graph_def, TF_Status* status);

// -1 stands for an unknown rank or size.
int TF_GraphGetTensorNumDims(TF_Graph* graph, TF_Output output, TF_Status* status);
void TF_GraphGetTensorShape(TF_Graph* graph, TF_Output output, int64_t* dims, int rank,
                            TF_Status* status);
void TF_GraphSetTensorShape(TF_Graph* graph, TF_Output output, const int64_t* dims, int rank,
                            TF_Status* status);

// ---- Importing a binary GraphDef. A failure leaves the graph as it was.

typedef struct TF_ImportGraphDefOptions TF_ImportGraphDefOptions;
TF_ImportGraphDefOptions* TF_NewImportGraphDefOptions(void);
void TF_DeleteImportGraphDefOptions(TF_ImportGraphDefOptions* options);
void TF_ImportGraphDefOptionsSetPrefix(TF_ImportGraphDefOptions* options, const char* prefix);
void TF_ImportGraphDefOptionsSetDefaultDevice(TF_ImportGraphDefOptions* options,
                                              const char* device);
// Whatever reads that output of the imported node `name` will read `replacement`.
void TF_ImportGraphDefOptionsAddInputMapping(TF_ImportGraphDefOptions* options, const char* name,
                                             int index, TF_Output replacement);
void TF_ImportGraphDefOptionsAddReturnOutput(TF_ImportGraphDefOptions* options, const char* name,
                                             int index);
int TF_ImportGraphDefOptionsNumReturnOutputs(const TF_ImportGraphDefOptions* options);
void TF_ImportGraphDefOptionsAddReturnOperation(TF_ImportGraphDefOptions* options,
                                                const char* name);
int TF_ImportGraphDefOptionsNumReturnOperations(const TF_ImportGraphDefOptions* options);
// With these, a prefix that the graph has already, or with no prefix such a name, gets "_1" or the
// next free number.
void TF_ImportGraphDefOptionsSetUniquifyPrefix(TF_ImportGraphDefOptions* options, unsigned char on);
void TF_ImportGraphDefOptionsSetUniquifyNames(TF_ImportGraphDefOptions* options, unsigned char on);
// No effect, since all nodes are on one device.
void TF_ImportGraphDefOptionsSetValidateColocationConstraints(TF_ImportGraphDefOptions* options,
                                                              unsigned char on);
void TF_GraphImportGraphDef(TF_Graph* graph, const TF_Buffer* graph_def,
                            const TF_ImportGraphDefOptions* options, TF_Status* status);
void TF_GraphImportGraphDefWithReturnOutputs(TF_Graph* graph, const TF_Buffer* graph_def,
                                             const TF_ImportGraphDefOptions* options,
                                             TF_Output* outputs, int count, TF_Status* status);

// The arrays that these give are valid until the results are deleted.
typedef struct TF_ImportGraphDefResults TF_ImportGraphDefResults;
TF_ImportGraphDefResults* TF_GraphImportGraphDefWithResults(TF_Graph* graph,
                                                            const TF_Buffer* graph_def,
                                                            const TF_ImportGraphDefOptions* options,
                                                            TF_Status* status);
void TF_DeleteImportGraphDefResults(TF_ImportGraphDefResults* results);
void TF_ImportGraphDefResultsReturnOutputs(TF_ImportGraphDefResults* results, int* count,
                                           TF_Output** outputs);
void TF_ImportGraphDefResultsReturnOperations(TF_ImportGraphDefResults* results, int* count,
                                              TF_Operation*** opers);
// The input mappings whose node is not in the GraphDef, and which nothing there reads.
void TF_ImportGraphDefResultsMissingUnusedInputMappings(TF_ImportGraphDefResults* results,
                                                        int* count, const char*** names,
                                                        int** indices);

// ---- Operations. A function that fills an array writes at most `room` items.

const char* TF_OperationName(TF_Operation* oper);
const char* TF_OperationOpType(TF_Operation* oper);
const char* TF_OperationDevice(TF_Operation* oper);
int TF_OperationNumOutputs(TF_Operation* oper);
TF_DataType TF_OperationOutputType(TF_Output output);
int TF_OperationOutputListLength(TF_Operation* oper, const char* name, TF_Status* status);
int TF_OperationNumInputs(TF_Operation* oper);
TF_Output TF_OperationInput(TF_Input input);
TF_DataType TF_OperationInputType(TF_Input input);
void TF_OperationAllInputs(TF_Operation* oper, TF_Output* inputs, int room);
int TF_OperationOutputNumConsumers(TF_Output output);
int TF_OperationOutputConsumers(TF_Output output, TF_Input* consumers, int room);
int TF_OperationNumControlInputs(TF_Operation* oper);
int TF_OperationGetControlInputs(TF_Operation* oper, TF_Operation** inputs, int room);
int TF_OperationNumControlOutputs(TF_Operation* oper);
int TF_OperationGetControlOutputs(TF_Operation* oper, TF_Operation** outputs, int room);
void TF_OperationToNodeDef(TF_Operation* oper, TF_Buffer* node_def, TF_Status* status);

typedef enum TF_AttrType {
  TF_ATTR_STRING,
  TF_ATTR_INT,
  TF_ATTR_FLOAT,
  TF_ATTR_BOOL,
  TF_ATTR_TYPE,
  TF_ATTR_SHAPE,
  TF_ATTR_TENSOR,
  TF_ATTR_PLACEHOLDER,
  TF_ATTR_FUNC
} TF_AttrType;

typedef struct TF_AttrMetadata {
  unsigned char is_list;
  int64_t list_size;  // -1 unless it is a list.
  TF_AttrType type;
  int64_t total_size;  // The bytes of its strings, or the ranks of its shapes; else -1.
} TF_AttrMetadata;

TF_AttrMetadata TF_OperationGetAttrMetadata(TF_Operation* oper, const char* name,
                                            TF_Status* status);
void TF_OperationGetAttrString(TF_Operation* oper, const char* name, void* value, size_t room,
                               TF_Status* status);
void TF_OperationGetAttrInt(TF_Operation* oper, const char* name, int64_t* value,
                            TF_Status* status);
void TF_OperationGetAttrFloat(TF_Operation* oper, const char* name, float* value,
                              TF_Status* status);
void TF_OperationGetAttrBool(TF_Operation* oper, const char* name, unsigned char* value,
                             TF_Status* status);
void TF_OperationGetAttrType(TF_Operation* oper, const char* name, TF_DataType* value,
                             TF_Status* status);
void TF_OperationGetAttrShape(TF_Operation* oper, const char* name, int64_t* dims, int room,
                              TF_Status* status);
void TF_OperationGetAttrTensor(TF_Operation* oper, const char* name, TF_Tensor** value,
                               TF_Status* status);
void TF_OperationGetAttrIntList(TF_Operation* oper, const char* name, int64_t* values, int room,
                                TF_Status* status);
void TF_OperationGetAttrFloatList(TF_Operation* oper, const char* name, float* values, int room,
                                  TF_Status* status);
void TF_OperationGetAttrBoolList(TF_Operation* oper, const char* name, unsigned char* values,
                                 int room, TF_Status* status);
void TF_OperationGetAttrTypeList(TF_Operation* oper, const char* name, TF_DataType* values,
                                 int room, TF_Status* status);
void TF_OperationGetAttrTensorList(TF_Operation* oper, const char* name, TF_Tensor** values,
                                   int room, TF_Status* status);
// These two point `values` or `dims` into `storage`.
void TF_OperationGetAttrStringList(TF_Operation* oper, const char* name, void** values,
                                   size_t* lengths, int room, void* storage, size_t storage_size,
                                   TF_Status* status);
void TF_OperationGetAttrShapeList(TF_Operation* oper, const char* name, int64_t** dims, int* ranks,
                                  int room, int64_t* storage, int storage_size, TF_Status* status);
void TF_OperationGetAttrValueProto(TF_Operation* oper, const char* name, TF_Buffer* value,
                                   TF_Status* status);

// ---- Building. TF_FinishOperation() deletes the description, whether or not it succeeds.

typedef struct TF_OperationDescription TF_OperationDescription;
TF_OperationDescription* TF_NewOperation(TF_Graph* graph, const char* op, const char* name);
void TF_SetDevice(TF_OperationDescription* node, const char* device);
void TF_AddInput(TF_OperationDescription* node, TF_Output input);
void TF_AddInputList(TF_OperationDescription* node, const TF_Output* inputs, int count);
void TF_AddControlInput(TF_OperationDescription* node, TF_Operation* input);
void TF_SetAttrString(TF_OperationDescription* node, const char* name, const void* value,
                      size_t length);
void TF_SetAttrInt(TF_OperationDescription* node, const char* name, int64_t value);
void TF_SetAttrFloat(TF_OperationDescription* node, const char* name, float value);
void TF_SetAttrBool(TF_OperationDescription* node, const char* name, unsigned char value);
void TF_SetAttrType(TF_OperationDescription* node, const char* name, TF_DataType value);
void TF_SetAttrShape(TF_OperationDescription* node, const char* name, const int64_t* dims,
                     int rank);
void TF_SetAttrFuncName(TF_OperationDescription* node, const char* name, const char* value,
                        size_t length);
void TF_SetAttrTensor(TF_OperationDescription* node, const char* name, TF_Tensor* value,
                      TF_Status* status);
void TF_SetAttrStringList(TF_OperationDescription* node, const char* name,
                          const void* const* values, const size_t* lengths, int count);
void TF_SetAttrIntList(TF_OperationDescription* node, const char* name, const int64_t* values,
                       int count);
void TF_SetAttrFloatList(TF_OperationDescription* node, const char* name, const float* values,
                         int count);
void TF_SetAttrBoolList(TF_OperationDescription* node, const char* name,
                        const unsigned char* values, int count);
void TF_SetAttrTypeList(TF_OperationDescription* node, const char* name, const TF_DataType* values,
                        int count);
void TF_SetAttrShapeList(TF_OperationDescription* node, const char* name,
                         const int64_t* const* dims, const int* ranks, int count);
void TF_SetAttrTensorList(TF_OperationDescription* node, const char* name, TF_Tensor* const* values,
                          int count, TF_Status* status);
void TF_SetAttrValueProto(TF_OperationDescription* node, const char* name, const void* bytes,
                          size_t length, TF_Status* status);
TF_Operation* TF_FinishOperation(TF_OperationDescription* node, TF_Status* status);

// ---- Sessions. One sees whatever is added to its graph later, and keeps its variables.

typedef struct TF_SessionOptions TF_SessionOptions;
TF_SessionOptions* TF_NewSessionOptions(void);
void TF_DeleteSessionOptions(TF_SessionOptions* options);
void TF_SetTarget(TF_SessionOptions* options, const char* target);  // Only "" works.
// Of a ConfigProto, the thread counts and the operation timeout are used. A count of 0 means that
// of TF_NUM_INTRAOP_THREADS or TF_NUM_INTEROP_THREADS. Sessions with like counts share one pool.
void TF_SetConfig(TF_SessionOptions* options, const void* bytes, size_t length, TF_Status* status);

// Runnel's own addition: what a session's layers compute in. See runnel/precision.h.
typedef enum TF_RunnelPrecision {
  TF_RUNNEL_EXACT = 0,
  TF_RUNNEL_FLOAT32,  // The default.
  TF_RUNNEL_BFLOAT16,
  TF_RUNNEL_INT8,
} TF_RunnelPrecision;
void TF_RunnelSetPrecision(TF_SessionOptions* options, int precision, TF_Status* status);

typedef struct TF_Session TF_Session;
TF_Session* TF_NewSession(TF_Graph* graph, const TF_SessionOptions* options, TF_Status* status);
// Fills `graph`, which is empty, and `meta_graph_def` if that is not null. The timeout holds for
// each run that loading makes.
TF_Session* TF_LoadSessionFromSavedModel(const TF_SessionOptions* options,
                                         const TF_Buffer* run_options, const char* folder,
                                         const char* const* tags, int tag_count, TF_Graph* graph,
                                         TF_Buffer* meta_graph_def, TF_Status* status);
void TF_CloseSession(TF_Session* session, TF_Status* status);  // Cancels its runs.
void TF_DeleteSession(TF_Session* session, TF_Status* status);

// The caller deletes the results, which are all null after a failure. Of `run_options`, the timeout
// is used. `run_metadata` is left empty.
void TF_SessionRun(TF_Session* session, const TF_Buffer* run_options, const TF_Output* feeds,
                   TF_Tensor* const* values, int feed_count, const TF_Output* fetches,
                   TF_Tensor** results, int fetch_count, const TF_Operation* const* targets,
                   int target_count, TF_Buffer* run_metadata, TF_Status* status);

// ---- Single ops, run at once

typedef struct TFE_ContextOptions TFE_ContextOptions;
TFE_ContextOptions* TFE_NewContextOptions(void);
void TFE_DeleteContextOptions(TFE_ContextOptions* options);
void TFE_ContextOptionsSetConfig(TFE_ContextOptions* options, const void* bytes, size_t length,
                                 TF_Status* status);

// These two have no effect: an op has finished when TFE_Execute() returns, and there is one device.
typedef enum TFE_ContextDevicePlacementPolicy {
  TFE_DEVICE_PLACEMENT_EXPLICIT,
  TFE_DEVICE_PLACEMENT_WARN,
  TFE_DEVICE_PLACEMENT_SILENT,
  TFE_DEVICE_PLACEMENT_SILENT_FOR_INT32
} TFE_ContextDevicePlacementPolicy;
void TFE_ContextOptionsSetAsync(TFE_ContextOptions* options, unsigned char on);
void TFE_ContextOptionsSetDevicePlacementPolicy(TFE_ContextOptions* options,
                                                TFE_ContextDevicePlacementPolicy policy);

typedef struct TFE_Context TFE_Context;
TFE_Context* TFE_NewContext(const TFE_ContextOptions* options, TF_Status* status);
void TFE_DeleteContext(TFE_Context* context);
void TFE_ContextClearCaches(TFE_Context* context);  // Seeded random ops then start again.

// A handle shares the elements of the tensor that it is made from, or resolved to.
typedef struct TFE_TensorHandle TFE_TensorHandle;
TFE_TensorHandle* TFE_NewTensorHandle(const TF_Tensor* tensor, TF_Status* status);
TFE_TensorHandle* TFE_TensorHandleCopySharingTensor(TFE_TensorHandle* handle, TF_Status* status);
TFE_TensorHandle* TFE_TensorHandleCopyToDevice(TFE_TensorHandle* handle, TFE_Context* context,
                                               const char* device, TF_Status* status);
void TFE_DeleteTensorHandle(TFE_TensorHandle* handle);
TF_Tensor* TFE_TensorHandleResolve(TFE_TensorHandle* handle, TF_Status* status);
TF_DataType TFE_TensorHandleDataType(TFE_TensorHandle* handle);
int TFE_TensorHandleNumDims(TFE_TensorHandle* handle, TF_Status* status);
int64_t TFE_TensorHandleDim(TFE_TensorHandle* handle, int axis, TF_Status* status);
int64_t TFE_TensorHandleNumElements(TFE_TensorHandle* handle, TF_Status* status);
const char* TFE_TensorHandleDeviceName(TFE_TensorHandle* handle, TF_Status* status);
const char* TFE_TensorHandleBackingDeviceName(TFE_TensorHandle* handle, TF_Status* status);

typedef struct TFE_Op TFE_Op;
TFE_Op* TFE_NewOp(TFE_Context* context, const char* name, TF_Status* status);
void TFE_DeleteOp(TFE_Op* op);
// Makes it as a new op of that name. `device` may be null.
void TFE_OpReset(TFE_Op* op, const char* name, const char* device, TF_Status* status);
const char* TFE_OpGetName(const TFE_Op* op, TF_Status* status);
void TFE_OpSetDevice(TFE_Op* op, const char* device, TF_Status* status);
void TFE_OpAddInput(TFE_Op* op, TFE_TensorHandle* input, TF_Status* status);
void TFE_OpAddInputList(TFE_Op* op, TFE_TensorHandle** inputs, int count, TF_Status* status);
void TFE_OpSetAttrString(TFE_Op* op, const char* name, const void* value, size_t length);
void TFE_OpSetAttrInt(TFE_Op* op, const char* name, int64_t value);
void TFE_OpSetAttrFloat(TFE_Op* op, const char* name, float value);
void TFE_OpSetAttrBool(TFE_Op* op, const char* name, unsigned char value);
void TFE_OpSetAttrType(TFE_Op* op, const char* name, TF_DataType value);
void TFE_OpSetAttrShape(TFE_Op* op, const char* name, const int64_t* dims, int rank,
                        TF_Status* status);
void TFE_OpSetAttrTensor(TFE_Op* op, const char* name, TF_Tensor* value, TF_Status* status);
void TFE_OpSetAttrStringList(TFE_Op* op, const char* name, const void* const* values,
                             const size_t* lengths, int count);
void TFE_OpSetAttrIntList(TFE_Op* op, const char* name, const int64_t* values, int count);
void TFE_OpSetAttrFloatList(TFE_Op* op, const char* name, const float* values, int count);
void TFE_OpSetAttrBoolList(TFE_Op* op, const char* name, const unsigned char* values, int count);
void TFE_OpSetAttrTypeList(TFE_Op* op, const char* name, const TF_DataType* values, int count);
void TFE_OpSetAttrShapeList(TFE_Op* op, const char* name, const int64_t** dims, const int* ranks,
                            int count, TF_Status* status);
// `*count` is the room in `results`, and then the number of outputs. Whether or not it succeeds,
// the op is left with no inputs, and can be given others.
void TFE_Execute(TFE_Op* op, TFE_TensorHandle** results, int* count, TF_Status* status);

// ---- Devices. There is one, the CPU.

typedef struct TF_DeviceList TF_DeviceList;
TF_DeviceList* TF_SessionListDevices(TF_Session* session, TF_Status* status);
TF_DeviceList* TFE_ContextListDevices(TFE_Context* context, TF_Status* status);
void TF_DeleteDeviceList(TF_DeviceList* list);
int TF_DeviceListCount(const TF_DeviceList* list);
const char* TF_DeviceListName(const TF_DeviceList* list, int index, TF_Status* status);
const char* TF_DeviceListType(const TF_DeviceList* list, int index, TF_Status* status);
int64_t TF_DeviceListMemoryBytes(const TF_DeviceList* list, int index, TF_Status* status);
uint64_t TF_DeviceListIncarnation(const TF_DeviceList* list, int index, TF_Status* status);

// ---- Only for bindings to link to. Each that has a status fails with TF_UNIMPLEMENTED.

void TF_AddGradients(TF_Graph* graph, TF_Output* y, int y_count, TF_Output* x, int x_count,
                     TF_Output* initial, TF_Status* status, TF_Output* gradients);
void TF_AddGradientsWithPrefix(TF_Graph* graph, const char* prefix, TF_Output* y, int y_count,
                               TF_Output* x, int x_count, TF_Output* initial, TF_Status* status,
                               TF_Output* gradients);
void TF_GraphGetOpDef(TF_Graph* graph, const char* op, TF_Buffer* op_def, TF_Status* status);

typedef struct TF_Library TF_Library;
TF_Library* TF_LoadLibrary(const char* path, TF_Status* status);
void TF_DeleteLibraryHandle(TF_Library* library);

void TF_SessionPRunSetup(TF_Session* session, const TF_Output* feeds, int feed_count,
                         const TF_Output* fetches, int fetch_count,
                         const TF_Operation* const* targets, int target_count, const char** handle,
                         TF_Status* status);
void TF_SessionPRun(TF_Session* session, const char* handle, const TF_Output* feeds,
                    TF_Tensor* const* values, int feed_count, const TF_Output* fetches,
                    TF_Tensor** results, int fetch_count, const TF_Operation* const* targets,
                    int target_count, TF_Status* status);
void TF_DeletePRunHandle(const char* handle);

// NOLINTEND(modernize-use-using)
#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif  // RUNNEL_C_API_H_

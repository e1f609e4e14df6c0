// What real clients of TensorFlow's C API do. It passes on TensorFlow too, and prints the same.

#include <dirent.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef TENSORFLOWS_HEADERS
#include <tensorflow/c/c_api.h>
#include <tensorflow/c/eager/c_api.h>
// Its header is not valid C.
void TFE_OpReset(TFE_Op* op, const char* name, const char* device, TF_Status* status);
#else
#include <runnel/c_api.h>
#endif

static TF_Status* status;

#define CHECK(condition)                                                              \
  do {                                                                                \
    if (!(condition)) {                                                               \
      fprintf(stderr, "line %d: %s\n%s\n", __LINE__, #condition, TF_Message(status)); \
      exit(1);                                                                        \
    }                                                                                 \
  } while (0)
// Some of TensorFlow's functions leave the status alone when they succeed.
#define OK(call)                        \
  do {                                  \
    TF_SetStatus(status, TF_OK, "");    \
    call;                               \
    CHECK(TF_GetCode(status) == TF_OK); \
  } while (0)

static void FreeBytes(void* data, size_t length) {
  (void)length;
  free(data);
}

// Fills in the buffer's fields itself.
static TF_Buffer* ReadFile(const char* path) {
  enum { kRoom = 1 << 20 };
  FILE* file = fopen(path, "rb");
  CHECK(file != NULL);
  TF_Buffer* buffer = TF_NewBuffer();
  void* bytes = malloc(kRoom);
  buffer->data = bytes;
  buffer->length = fread(bytes, 1, kRoom, file);
  buffer->data_deallocator = FreeBytes;
  fclose(file);
  return buffer;
}

static void Import(TF_Graph* graph, const char* path, const char* prefix) {
  TF_Buffer* buffer = ReadFile(path);
  TF_ImportGraphDefOptions* options = TF_NewImportGraphDefOptions();
  TF_ImportGraphDefOptionsSetPrefix(options, prefix);
  TF_GraphImportGraphDef(graph, buffer, options, status);
  TF_DeleteImportGraphDefOptions(options);
  TF_DeleteBuffer(buffer);
}

static TF_Output Named(TF_Graph* graph, const char* name) {
  const TF_Output output = {TF_GraphOperationByName(graph, name), 0};
  CHECK(output.oper != NULL);
  return output;
}

static TF_Session* NewSession(TF_Graph* graph) {
  static const char kOneThreadEach[] = {0x10, 1, 0x28, 1};
  TF_SessionOptions* options = TF_NewSessionOptions();
  OK(TF_SetConfig(options, kOneThreadEach, sizeof(kOneThreadEach), status));
  TF_Session* session = NULL;
  OK(session = TF_NewSession(graph, options, status));
  TF_DeleteSessionOptions(options);
  return session;
}

// 0, 1, 2 and so on, starting again after 15.
static TF_Tensor* Floats(int rank, int64_t rows, int64_t columns) {
  const int64_t dims[] = {rows, columns};
  TF_Tensor* tensor = TF_AllocateTensor(TF_FLOAT, dims, rank, rows * columns * sizeof(float));
  for (int i = 0; i < rows * columns; ++i) ((float*)TF_TensorData(tensor))[i] = (float)(i % 16);
  return tensor;
}

static void FreeStrings(void* data, size_t length, void* unused) {
  (void)unused;
  for (size_t i = 0; i < length / sizeof(TF_TString); ++i) TF_StringDealloc((TF_TString*)data + i);
  free(data);
}

static TF_Tensor* Strings(int rank, int64_t count, const char* const* texts) {
  TF_TString* strings = malloc(count * sizeof(TF_TString));
  for (int i = 0; i < count; ++i) {
#ifdef TENSORFLOWS_HEADERS
    TF_TString_Init(strings + i);
    TF_TString_Copy(strings + i, texts[i], strlen(texts[i]));
#else
    TF_StringInit(strings + i);
    TF_StringCopy(strings + i, texts[i], strlen(texts[i]));
#endif
  }
  return TF_NewTensor(TF_STRING, &count, rank, strings, count * sizeof(TF_TString), FreeStrings,
                      NULL);
}

static void Print(const TF_Tensor* tensor) {
  printf("type %d, rank %d:", TF_TensorType(tensor), TF_NumDims(tensor));
  for (int i = 0; i < TF_TensorElementCount(tensor); ++i) {
    if (TF_TensorType(tensor) == TF_FLOAT) {
      printf(" %.3f", ((const float*)TF_TensorData(tensor))[i]);
    } else {
      const TF_TString* string = (const TF_TString*)TF_TensorData(tensor) + i;
      printf(" %.*s", (int)TF_StringGetSize(string), TF_StringGetDataPointer(string));
    }
  }
  printf("\n");
}

// Deletes `value`, and prints the result. The options are empty but not null.
static TF_Tensor* Run(TF_Session* session, TF_Output feed, TF_Tensor* value, TF_Output fetch) {
  TF_Buffer* options = TF_NewBufferFromString("", 0);
  TF_Tensor* result = NULL;
  OK(TF_SessionRun(session, options, &feed, &value, 1, &fetch, &result, 1, NULL, 0, NULL, status));
  TF_DeleteBuffer(options);
  TF_DeleteTensor(value);
  Print(result);
  return result;
}

static float At(const TF_Tensor* tensor, int i) { return ((const float*)TF_TensorData(tensor))[i]; }

static void* DeleteTensor(void* tensor) {
  TF_DeleteTensor(tensor);
  return NULL;
}

static void* DeleteSession(void* session) {
  OK(TF_CloseSession(session, status));
  OK(TF_DeleteSession(session, status));
  return NULL;
}

static void OnAnotherThread(void* (*function)(void*), void* argument) {
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, function, argument) == 0 && pthread_join(thread, NULL) == 0);
}

static void ImportsAfterTheSessionIsMadeAndFreesInAnyOrder(void) {
  TF_Graph* graph = TF_NewGraph();
  TF_Session* session = NewSession(graph);
  OK(Import(graph, "examples/digits/model.pb", "net"));
  Import(graph, "examples/digits/pixels.npy", "");
  CHECK(TF_GetCode(status) == TF_INVALID_ARGUMENT);
  const TF_Output pixels = Named(graph, "net/pixels");
  const TF_Output scores = Named(graph, "net/scores");
  int64_t dims[2] = {0};
  CHECK(TF_GraphGetTensorNumDims(graph, scores, status) == 2);
  OK(TF_GraphGetTensorShape(graph, scores, dims, 2, status));
  CHECK(dims[0] == -1 && dims[1] == 10);
  TF_DeleteGraph(graph);

  TF_Tensor* wrong = Floats(2, 1, 63);
  const TF_Output fetches[] = {Named(graph, "net/Relu"), scores};
  TF_Tensor* results[] = {wrong, wrong};
  TF_SessionRun(session, NULL, &pixels, &wrong, 1, fetches, results, 2, NULL, 0, NULL, status);
  CHECK(TF_GetCode(status) == TF_INVALID_ARGUMENT && results[0] == NULL && results[1] == NULL);
  TF_DeleteTensor(wrong);

  TF_Tensor* result = Run(session, pixels, Floats(2, 2, 64), scores);
  OnAnotherThread(DeleteSession, session);
  CHECK(TF_Dim(result, 0) == 2 && At(result, 3) == At(result, 13));
  OnAnotherThread(DeleteTensor, result);
}

static void SharesAFunctionOnlyWithTheSameDefinition(void) {
  TF_Graph* graph = TF_NewGraph();
  OK(Import(graph, "tests/fixtures/functions/times2.pb", "a"));
  Import(graph, "tests/fixtures/functions/times10.pb", "b");
  CHECK(TF_GetCode(status) == TF_INVALID_ARGUMENT && strstr(TF_Message(status), "scale") != NULL);
  CHECK(TF_GraphOperationByName(graph, "b/x") == NULL);
  OK(Import(graph, "tests/fixtures/functions/times2_again.pb", "b"));
  TF_Session* session = NewSession(graph);
  TF_Tensor* result = Run(session, Named(graph, "b/x"), Floats(2, 1, 2), Named(graph, "b/y"));
  CHECK(At(result, 1) == 2);
  TF_DeleteTensor(result);
  DeleteSession(session);
  TF_DeleteGraph(graph);
}

static void ListsEveryOperation(const char* path, int rank) {
  TF_Graph* graph = TF_NewGraph();
  OK(Import(graph, path, ""));
  CHECK(TF_GraphGetTensorNumDims(graph, Named(graph, "y"), status) == rank);
  size_t position = 0;
  uint64_t digest = 0;  // A sum, since the order of operations is free.
  for (TF_Operation* oper; (oper = TF_GraphNextOperation(graph, &position)) != NULL;) {
    uint64_t own = strlen(TF_OperationOpType(oper)) + 100 * TF_OperationNumInputs(oper);
    for (TF_Output output = {oper, 0}; output.index < TF_OperationNumOutputs(oper);
         ++output.index) {
      own = own * 131 + TF_OperationOutputType(output) +
            1000 * TF_OperationOutputNumConsumers(output);
    }
    digest += own;
  }
  printf("%s: %llu\n", path, (unsigned long long)digest);
  TF_DeleteGraph(graph);
}

static TF_Output Finish(TF_OperationDescription* node) {
  TF_Output output = {NULL, 0};
  OK(output.oper = TF_FinishOperation(node, status));
  return output;
}

static TF_Output Apply(TF_Graph* graph, const char* op, int count, TF_Output a, TF_Output b) {
  TF_OperationDescription* node = TF_NewOperation(graph, op, op);
  TF_AddInput(node, a);
  if (count > 1) TF_AddInput(node, b);
  return Finish(node);
}

static void BuildsAGraphAndKnowsItsRanks(void) {
  TF_Graph* graph = TF_NewGraph();
  const int64_t open[] = {-1, -1};
  TF_OperationDescription* node = TF_NewOperation(graph, "Placeholder", "x");
  TF_SetAttrType(node, "dtype", TF_FLOAT);
  TF_SetAttrShape(node, "shape", open, 2);
  const TF_Output x = Finish(node);
  TF_Tensor* weights = Floats(2, 3, 2);
  node = TF_NewOperation(graph, "Const", "w");
  TF_SetAttrType(node, "dtype", TF_FLOAT);
  OK(TF_SetAttrTensor(node, "value", weights, status));
  TF_DeleteTensor(weights);
  const TF_Output w = Finish(node);
  const TF_Output y = Apply(graph, "MatMul", 2, x, w);
  const TF_Output where = Apply(graph, "Where", 1, y, y);
  CHECK(TF_GraphGetTensorNumDims(graph, y, status) == 2);
  CHECK(TF_GraphGetTensorNumDims(graph, where, status) == 2 &&
        TF_OperationOutputType(where) == TF_INT64);
  CHECK(TF_FinishOperation(TF_NewOperation(graph, "NoSuchOp", "n"), status) == NULL &&
        TF_GetCode(status) == TF_INVALID_ARGUMENT);
  CHECK(TF_FinishOperation(TF_NewOperation(graph, "NoOp", "x"), status) == NULL);

  unsigned char transposed = 1;
  OK(TF_OperationGetAttrBool(y.oper, "transpose_a", &transposed, status));
  CHECK(!transposed && TF_OperationGetAttrMetadata(x.oper, "shape", status).total_size == 2);
  OK(TF_OperationGetAttrTensor(w.oper, "value", &weights, status));
  Print(weights);
  TF_DeleteTensor(weights);

  TF_Buffer* exported = TF_NewBuffer();
  OK(TF_GraphToGraphDef(graph, exported, status));
  TF_ImportGraphDefOptions* options = TF_NewImportGraphDefOptions();
  TF_ImportGraphDefOptionsSetPrefix(options, "again");
  TF_ImportGraphDefOptionsAddInputMapping(options, "x", 0, Apply(graph, "Neg", 1, x, x));
  TF_ImportGraphDefOptionsAddReturnOutput(options, "MatMul", 0);
  TF_Output again;
  OK(TF_GraphImportGraphDefWithReturnOutputs(graph, exported, options, &again, 1, status));
  TF_DeleteImportGraphDefOptions(options);
  TF_DeleteBuffer(exported);

  TF_Session* session = NewSession(graph);
  TF_Tensor* result = Run(session, x, Floats(2, 1, 3), again);
  CHECK(At(result, 0) == -10 && At(result, 1) == -13);
  TF_DeleteTensor(result);
  DeleteSession(session);
  TF_DeleteGraph(graph);
}

static void LoadsASavedModelAndRestoresACheckpoint(void) {
  const char* tags[] = {"cpu", "serve"};
  TF_SessionOptions* options = TF_NewSessionOptions();
  TF_Buffer* no_options = TF_NewBufferFromString("", 0);
  TF_Buffer* meta_graph = TF_NewBuffer();
  TF_Graph* graph = TF_NewGraph();
  CHECK(TF_LoadSessionFromSavedModel(options, NULL, "tests/fixtures/saved_v1", tags, 1, graph, NULL,
                                     status) == NULL);
  CHECK(TF_GetCode(status) == TF_NOT_FOUND);
  TF_Session* session = NULL;
  OK(session = TF_LoadSessionFromSavedModel(options, no_options, "tests/fixtures/saved_v1", tags, 2,
                                            graph, meta_graph, status));
  CHECK(meta_graph->length > 1000);
  const char* words[] = {"blue", "a string too long to lie inside its header"};
  const TF_Output input = Named(graph, "words");
  TF_DeleteTensor(
      Run(session, input, Strings(1, 2, words), Apply(graph, "StringStrip", 1, input, input)));
  TF_Tensor* result = Run(session, input, Strings(1, 2, words), Named(graph, "GatherV2"));
  CHECK(At(result, 0) == 12 && At(result, 1) == 10);
  TF_DeleteTensor(result);
  DeleteSession(session);

  // A new session on the same graph has no variables until it restores them.
  session = NewSession(graph);
  const TF_Output weights = Named(graph, "weights/part_1/read");
  TF_SessionRun(session, NULL, NULL, NULL, 0, &weights, &result, 1, NULL, 0, NULL, status);
  CHECK(TF_GetCode(status) == TF_FAILED_PRECONDITION && result == NULL);
  const char* prefix = "tests/fixtures/saved_v1/variables/variables";
  TF_Tensor* path = Strings(0, 1, &prefix);
  const TF_Output file = Named(graph, "save/Const");
  const TF_Operation* restore = Named(graph, "save/restore_all").oper;
  OK(TF_SessionRun(session, NULL, &file, &path, 1, NULL, NULL, 0, &restore, 1, NULL, status));
  // They outlast an extension of the graph.
  result = Run(session, file, path, Apply(graph, "Square", 1, weights, weights));
  CHECK(At(result, 0) == 144);
  TF_DeleteTensor(result);
  DeleteSession(session);
  TF_DeleteGraph(graph);
  TF_DeleteBuffer(meta_graph);
  TF_DeleteBuffer(no_options);
  TF_DeleteSessionOptions(options);
}

static void ExecutesSingleOps(void) {
  TFE_ContextOptions* options = TFE_NewContextOptions();
  TFE_Context* context = TFE_NewContext(options, status);
  TFE_DeleteContextOptions(options);
  TF_Tensor* tensor = Floats(2, 2, 3);
  TFE_TensorHandle* x = TFE_NewTensorHandle(tensor, status);
  TF_DeleteTensor(tensor);
  for (int transpose = 1; transpose >= 0; --transpose) {
    TFE_Op* op = TFE_NewOp(context, "MatMul", status);
    OK(TFE_OpAddInput(op, x, status));
    OK(TFE_OpAddInput(op, x, status));
    TFE_OpSetAttrBool(op, "transpose_b", transpose);
    TFE_TensorHandle* y = NULL;
    int count = 1;
    TFE_Execute(op, &y, &count, status);
    TFE_DeleteOp(op);
    CHECK(TF_GetCode(status) == (transpose ? TF_OK : TF_INVALID_ARGUMENT));
    if (!transpose) continue;
    CHECK(count == 1 && TFE_TensorHandleDim(y, 1, status) == 2 &&
          TFE_TensorHandleDataType(y) == TF_FLOAT);
    printf("%s\n", TFE_TensorHandleDeviceName(y, status));
    OK(tensor = TFE_TensorHandleResolve(y, status));
    TFE_DeleteTensorHandle(y);
    Print(tensor);
    CHECK(At(tensor, 3) == 50);
    TF_DeleteTensor(tensor);
  }
  CHECK(TFE_NewOp(context, "NoSuchOp", status) == NULL && TF_GetCode(status) == TF_NOT_FOUND);
  TFE_DeleteTensorHandle(x);
  TFE_DeleteContext(context);
}

static void ImportsUnderFreeNamesAndReturnsThem(const char* path) {
  TF_Graph* graph = TF_NewGraph();
  TF_Buffer* buffer = ReadFile(path);
  const char* const prefixes[] = {"", "", "a", "a"};
  const char* const names[] = {"y", "y_1", "a/y", "a_1/y"};
  TF_Output ys[4];
  for (int i = 0; i < 4; ++i) {
    TF_ImportGraphDefOptions* options = TF_NewImportGraphDefOptions();
    TF_ImportGraphDefOptionsSetPrefix(options, prefixes[i]);
    TF_ImportGraphDefOptionsSetUniquifyNames(options, 1);
    TF_ImportGraphDefOptionsSetUniquifyPrefix(options, 1);
    TF_ImportGraphDefOptionsAddReturnOutput(options, "y", 0);
    TF_ImportGraphDefOptionsAddReturnOperation(options, "y");
    if (i > 0) TF_ImportGraphDefOptionsAddInputMapping(options, "absent", 2, ys[0]);
    TF_ImportGraphDefResults* results = NULL;
    OK(results = TF_GraphImportGraphDefWithResults(graph, buffer, options, status));
    int count = 0;
    TF_Output* outputs = NULL;
    TF_ImportGraphDefResultsReturnOutputs(results, &count, &outputs);
    CHECK(count == 1 && strcmp(TF_OperationName(outputs->oper), names[i]) == 0);
    ys[i] = *outputs;
    TF_Operation** opers = NULL;
    TF_ImportGraphDefResultsReturnOperations(results, &count, &opers);
    CHECK(count == TF_ImportGraphDefOptionsNumReturnOperations(options) && *opers == ys[i].oper);
    const char** unused = NULL;
    int* indices = NULL;
    TF_ImportGraphDefResultsMissingUnusedInputMappings(results, &count, &unused, &indices);
    CHECK(i == 0 ? count == 0 : count == 1 && strcmp(*unused, "absent") == 0 && *indices == 2);
    TF_DeleteImportGraphDefResults(results);

    TF_ImportGraphDefOptionsSetPrefix(options, "failed");
    TF_ImportGraphDefOptionsAddReturnOperation(options, "absent");
    CHECK(TF_GraphImportGraphDefWithResults(graph, buffer, options, status) == NULL);
    CHECK(TF_GraphOperationByName(graph, "failed/y") == NULL);
    TF_DeleteImportGraphDefOptions(options);
  }
  TF_Session* session = NewSession(graph);
  TF_Tensor* values[3];
  OK(TF_SessionRun(session, NULL, NULL, NULL, 0, ys + 1, values, 3, NULL, 0, NULL, status));
  CHECK(At(values[0], 1) != 0 && At(values[0], 1) == At(values[1], 1) &&
        At(values[0], 1) == At(values[2], 1));
  for (int i = 0; i < 3; ++i) TF_DeleteTensor(values[i]);
  DeleteSession(session);
  TF_DeleteBuffer(buffer);
  TF_DeleteGraph(graph);
}

static TF_Output Constant(TF_Graph* graph, const char* name, TF_Tensor* value) {
  TF_OperationDescription* node = TF_NewOperation(graph, "Const", name);
  TF_SetAttrType(node, "dtype", TF_TensorType(value));
  OK(TF_SetAttrTensor(node, "value", value, status));
  OK(TF_SetAttrTensorList(node, "_copies", (TF_Tensor*[]){value, value}, 2, status));
  TF_DeleteTensor(value);
  return Finish(node);
}

static void DescribesListsOfOutputsAndAttributes(void) {
  TF_Graph* graph = TF_NewGraph();
  const char* const text = "";
  const TF_Output none = Constant(graph, "none", Strings(1, 0, NULL));
  const TF_Output one = Constant(graph, "one", Strings(1, 1, &text));
  const TF_Output two = Constant(graph, "two", Strings(1, 2, (const char*[]){"a", "b"}));
  TF_Tensor* copies[2] = {NULL, NULL};
  OK(TF_OperationGetAttrTensorList(two.oper, "_copies", copies, 1, status));
  CHECK(TF_Dim(copies[0], 0) == 2 && copies[1] == NULL);
  Print(copies[0]);
  TF_DeleteTensor(copies[0]);

  TF_OperationDescription* node = TF_NewOperation(graph, "ParseExampleV2", "parse");
  const TF_Output inputs[] = {one, none, two, none, none};
  for (int i = 0; i < 5; ++i) TF_AddInput(node, inputs[i]);
  TF_AddInputList(node, NULL, 0);
  TF_SetAttrInt(node, "num_sparse", 2);
  TF_SetAttrTypeList(node, "sparse_types", (TF_DataType[]){TF_FLOAT, TF_INT64}, 2);
  TF_SetAttrTypeList(node, "Tdense", NULL, 0);
  TF_SetAttrTypeList(node, "ragged_value_types", NULL, 0);
  TF_SetAttrTypeList(node, "ragged_split_types", NULL, 0);
  TF_SetAttrShapeList(node, "dense_shapes", NULL, NULL, 0);
  TF_Operation* parse = Finish(node).oper;
  CHECK(TF_OperationOutputListLength(parse, "sparse_values", status) == 2);
  CHECK(TF_OperationOutputListLength(parse, "dense_values", status) == 0);
  CHECK(TF_OperationOutputListLength(parse, "ragged_row_splits", status) == 0);
  CHECK(TF_OperationOutputListLength(one.oper, "output", status) == 1);
  CHECK(TF_OperationOutputListLength(parse, "absent", status) == -1);
  CHECK(TF_GetCode(status) == TF_INVALID_ARGUMENT);

  TF_AttrMetadata shapes;
  OK(shapes = TF_OperationGetAttrMetadata(parse, "dense_shapes", status));
  CHECK(shapes.is_list && shapes.list_size == 0 && shapes.type == TF_ATTR_SHAPE);
  printf("an empty list's size: %d\n", (int)shapes.total_size);
  CHECK(TF_OperationGetAttrMetadata(parse, "Tdense", status).type == TF_ATTR_TYPE);
  TF_Operation* squeeze = Apply(graph, "Squeeze", 1, one, one).oper;
  CHECK(TF_OperationGetAttrMetadata(squeeze, "squeeze_dims", status).type == TF_ATTR_INT);
  node = TF_NewOperation(graph, "Bucketize", "buckets");
  TF_AddInput(node, Constant(graph, "x", Floats(1, 2, 1)));
  TF_SetAttrFloatList(node, "boundaries", NULL, 0);
  CHECK(TF_OperationGetAttrMetadata(Finish(node).oper, "boundaries", status).type == TF_ATTR_FLOAT);
  TF_DeleteGraph(graph);
}

static void StopsLoadingAtTheTimeout(void) {
  static const char kFiftyMilliseconds[] = {0x10, 50};
  const char* tag = "serve";
  TF_Buffer* run_options = TF_NewBufferFromString(kFiftyMilliseconds, sizeof(kFiftyMilliseconds));
  TF_SessionOptions* options = TF_NewSessionOptions();
  TF_Graph* graph = TF_NewGraph();
  CHECK(TF_LoadSessionFromSavedModel(options, run_options, "tests/fixtures/endless_init", &tag, 1,
                                     graph, NULL, status) == NULL);
  CHECK(TF_GetCode(status) == TF_DEADLINE_EXCEEDED);
  TF_DeleteGraph(graph);
  TF_DeleteSessionOptions(options);
  TF_DeleteBuffer(run_options);
}

static int CountThreads(void) {
  DIR* tasks = opendir("/proc/self/task");
  int count = 0;
  while (readdir(tasks) != NULL) ++count;
  closedir(tasks);
  return count;
}

// How many threads `count` sessions start, after the first `uncounted`. Each makes a run.
static int ThreadsOfSessions(int uncounted, int count) {
  TF_Graph* graph = TF_NewGraph();
  const TF_Output x = Constant(graph, "x", Floats(2, 256, 256));
  const TF_Output y = Apply(graph, "MatMul", 2, x, x);
  TF_SessionOptions* options = TF_NewSessionOptions();
  TF_Session* sessions[64];
  int before = 0;
  for (int i = 0; i < uncounted + count; ++i) {
    if (i == uncounted) before = CountThreads();
    OK(sessions[i] = TF_NewSession(graph, options, status));
    TF_Tensor* result = NULL;
    OK(TF_SessionRun(sessions[i], NULL, NULL, NULL, 0, &y, &result, 1, NULL, 0, NULL, status));
    TF_DeleteTensor(result);
  }
  const int started = CountThreads() - before;
  for (int i = 0; i < uncounted + count; ++i) DeleteSession(sessions[i]);
  TF_DeleteSessionOptions(options);
  TF_DeleteGraph(graph);
  return started;
}

static void ListsTheDevice(TF_DeviceList* devices) {
  CHECK(TF_DeviceListCount(devices) == 1);
  printf("%s is a %s\n", TF_DeviceListName(devices, 0, status),
         TF_DeviceListType(devices, 0, status));
  CHECK(TF_DeviceListMemoryBytes(devices, 0, status) > 0);
  CHECK(TF_DeviceListIncarnation(devices, 0, status) != 0);
  CHECK(TF_DeviceListName(devices, 1, status) == NULL && TF_GetCode(status) == TF_INVALID_ARGUMENT);
  TF_DeleteDeviceList(devices);
}

// The first element of the only result.
static float Execute(TFE_Op* op) {
  TFE_TensorHandle* handle = NULL;
  int count = 1;
  OK(TFE_Execute(op, &handle, &count, status));
  TF_Tensor* tensor = TFE_TensorHandleResolve(handle, status);
  const float first = At(tensor, 0);
  TF_DeleteTensor(tensor);
  TFE_DeleteTensorHandle(handle);
  return first;
}

static TFE_TensorHandle* Handle(TF_Tensor* tensor) {
  TFE_TensorHandle* handle = TFE_NewTensorHandle(tensor, status);
  TF_DeleteTensor(tensor);
  return handle;
}

static float DrawSeeded(TFE_Context* context) {
  TF_Tensor* shape = TF_AllocateTensor(TF_INT32, (int64_t[]){1}, 1, sizeof(int32_t));
  *(int32_t*)TF_TensorData(shape) = 1;
  TFE_TensorHandle* handle = Handle(shape);
  TFE_Op* op = TFE_NewOp(context, "RandomUniform", status);
  OK(TFE_OpAddInput(op, handle, status));
  TFE_OpSetAttrType(op, "dtype", TF_FLOAT);
  TFE_OpSetAttrInt(op, "seed", 7);
  const float number = Execute(op);
  TFE_DeleteOp(op);
  TFE_DeleteTensorHandle(handle);
  return number;
}

static void HasADeviceAndReusesOps(void) {
  TF_Graph* graph = TF_NewGraph();
  TF_Session* session = NewSession(graph);
  ListsTheDevice(TF_SessionListDevices(session, status));
  DeleteSession(session);
  TF_DeleteGraph(graph);

  TFE_ContextOptions* options = TFE_NewContextOptions();
  TFE_ContextOptionsSetAsync(options, 0);
  TFE_ContextOptionsSetDevicePlacementPolicy(options, TFE_DEVICE_PLACEMENT_SILENT);
  TFE_Context* context = TFE_NewContext(options, status);
  TFE_DeleteContextOptions(options);
  ListsTheDevice(TFE_ContextListDevices(context, status));
  TFE_TensorHandle* wide = Handle(Floats(2, 2, 3));
  TFE_TensorHandle* original = Handle(Floats(2, 2, 2));
  TFE_TensorHandle* square = NULL;
  OK(square = TFE_TensorHandleCopyToDevice(original, context, "/device:CPU:0", status));
  CHECK(TFE_TensorHandleCopyToDevice(original, context, "/device:GPU:0", status) == NULL);
  TFE_DeleteTensorHandle(original);

  TFE_Op* op = TFE_NewOp(context, "Pow", status);
  OK(TFE_OpSetDevice(op, "/cpu:0", status));
  OK(TFE_OpAddInput(op, wide, status));
  OK(TFE_OpAddInput(op, square, status));
  TFE_TensorHandle* result = NULL;
  int count = 1;
  TFE_Execute(op, &result, &count, status);
  CHECK(TF_GetCode(status) == TF_INVALID_ARGUMENT);
  for (int i = 0; i < 2; ++i) OK(TFE_OpAddInput(op, square, status));
  CHECK(Execute(op) == 1);
  OK(TFE_OpReset(op, "Sin", "", status));
  OK(TFE_OpAddInput(op, square, status));
  CHECK(strcmp(TFE_OpGetName(op, status), "Sin") == 0 && Execute(op) == 0);
  TFE_DeleteOp(op);

  const float first = DrawSeeded(context);
  CHECK(DrawSeeded(context) != first);
  TFE_ContextClearCaches(context);
  CHECK(DrawSeeded(context) == first);
  TFE_DeleteTensorHandle(wide);
  TFE_DeleteTensorHandle(square);
  TFE_DeleteContext(context);
}

#ifndef TENSORFLOWS_HEADERS
static void SaysWhatItCannotDo(void) {
  CHECK(TF_LoadLibrary("ops.so", status) == NULL && TF_GetCode(status) == TF_UNIMPLEMENTED);
  TF_AddGradients(NULL, NULL, 0, NULL, 0, NULL, status, NULL);
  CHECK(TF_GetCode(status) == TF_UNIMPLEMENTED && strstr(TF_Message(status), "gradients") != NULL);
  const char* handle = "";
  TF_SessionPRunSetup(NULL, NULL, 0, NULL, 0, NULL, 0, &handle, status);
  CHECK(handle == NULL && strstr(TF_Message(status), "partial runs") != NULL);
}

// TensorFlow reads these once, and its count is of the threads besides the caller.
static void TakesThreadCountsFromTheEnvironment(void) {
  const int all = ThreadsOfSessions(0, 1);
  setenv("TF_NUM_INTRAOP_THREADS", "1", 1);
  CHECK(ThreadsOfSessions(0, 1) <= 0);
  setenv("TF_NUM_INTEROP_THREADS", "2", 1);
  CHECK(all <= 0 || ThreadsOfSessions(0, 1) == 1);
}

// (x w + 1e8) - 1e8 rounds the product away, unless the two numbers are added up first.
static float RoundedAway(int precision) {
  TF_Graph* graph = TF_NewGraph();
  TF_OperationDescription* node = TF_NewOperation(graph, "Placeholder", "x");
  TF_SetAttrType(node, "dtype", TF_FLOAT);
  const TF_Output x = Finish(node);
  TF_Output y = x;
  const char* const ops[] = {"MatMul", "AddV2", "Sub"};
  const char* const constants[] = {"w", "up", "down"};
  for (int i = 0; i < 3; ++i) {
    TF_Tensor* value = Floats(2, 1, 1);
    *(float*)TF_TensorData(value) = i == 0 ? 1 : 1e8F;
    node = TF_NewOperation(graph, "Const", constants[i]);
    TF_SetAttrType(node, "dtype", TF_FLOAT);
    OK(TF_SetAttrTensor(node, "value", value, status));
    TF_DeleteTensor(value);
    y = Apply(graph, ops[i], 2, y, Finish(node));
  }
  TF_SessionOptions* options = TF_NewSessionOptions();
  OK(TF_RunnelSetPrecision(options, precision, status));
  TF_RunnelSetPrecision(options, TF_RUNNEL_INT8 + 1, status);
  CHECK(TF_GetCode(status) == TF_INVALID_ARGUMENT);
  TF_Session* session = NULL;
  OK(session = TF_NewSession(graph, options, status));
  TF_DeleteSessionOptions(options);
  TF_Tensor* one = Floats(2, 1, 1);
  *(float*)TF_TensorData(one) = 1;
  TF_Tensor* result = NULL;
  OK(TF_SessionRun(session, NULL, &x, &one, 1, &y, &result, 1, NULL, 0, NULL, status));
  TF_DeleteTensor(one);
  const float number = At(result, 0);
  TF_DeleteTensor(result);
  OK(TF_DeleteSession(session, status));
  TF_DeleteGraph(graph);
  return number;
}
#endif

int main(void) {
  status = TF_NewStatus();
  CHECK(TF_GetCode(status) == TF_OK);
  ImportsAfterTheSessionIsMadeAndFreesInAnyOrder();
  ListsEveryOperation("tests/fixtures/graphs/convolutions.pb", 2);
  ListsEveryOperation("tests/fixtures/graphs/loop_v1.pb", 3);
  ListsEveryOperation("tests/fixtures/graphs/conditional_v1.pb", 1);
  ListsEveryOperation("tests/fixtures/graphs/training.pb", 0);
  SharesAFunctionOnlyWithTheSameDefinition();
  BuildsAGraphAndKnowsItsRanks();
  LoadsASavedModelAndRestoresACheckpoint();
  ExecutesSingleOps();
  ImportsUnderFreeNamesAndReturnsThem("tests/fixtures/graphs/convolutions.pb");
  DescribesListsOfOutputsAndAttributes();
  StopsLoadingAtTheTimeout();
  HasADeviceAndReusesOps();
  CHECK(ThreadsOfSessions(1, 40) < 10);
#ifndef TENSORFLOWS_HEADERS
  // TensorFlow takes two imports of one loop for a single loop.
  ImportsUnderFreeNamesAndReturnsThem("tests/fixtures/graphs/loop_v1.pb");
  SaysWhatItCannotDo();
  TakesThreadCountsFromTheEnvironment();
  CHECK(RoundedAway(TF_RUNNEL_EXACT) == 0 && RoundedAway(TF_RUNNEL_FLOAT32) == 1);
#endif
  TF_DeleteStatus(status);
  return 0;
}

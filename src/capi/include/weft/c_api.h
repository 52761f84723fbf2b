/* The C interface under the JavaScript package, for Node-API and WebAssembly alike.
 * It is not installed, and may change with any release.
 *
 * A context owns tensors and other objects, and names them by handles. Kernels, models and codecs are rows of one
 * table, which `weft_table` lists and `weft_call` runs. No exception crosses this interface, and no argument is
 * trusted: a function that returns int gives 0 on success, and otherwise leaves a message for `weft_error`.
 *
 * One thread uses a context, but for `weft_drain`. Pointers that come back are valid until that thread's next call.
 */
#pragma once

/* NOLINTBEGIN(modernize-*, readability-identifier-naming) */
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct weft_context weft_context;

/* Arguments and results travel as words: doubles, which hold every handle, size and attribute exactly.
 *
 * Arguments: for each parameter of the row, a weft_argument, the number of words that follow, and those words.
 * Results:   1 for a list or 0 for a single value, and then for each value its handle, its weft_type, 1 if it is
 *            still to be computed, its rank and its sizes. The caller releases each handle.
 */
typedef struct weft_words {
  const double* data;
  size_t size;
} weft_words;

typedef enum weft_argument {
  WEFT_ABSENT,
  WEFT_NUMBERS, /* A number, a boolean, or nested arrays of them, flattened. */
  WEFT_TEXT,    /* One word for each byte of UTF-8. */
  WEFT_TENSORS, /* For each tensor its handle, its rank and its sizes. A handle may be viewed in any shape of its size.
                 */
  WEFT_OBJECT   /* A handle. */
} weft_argument;

/* In the order of `weft::DType`. Only the ONNX services give those between WEFT_STRING and WEFT_OPAQUE. */
typedef enum weft_type {
  WEFT_FLOAT32,
  WEFT_INT32,
  WEFT_BOOL,
  WEFT_COMPLEX64,
  WEFT_STRING,
  WEFT_FLOAT64,
  WEFT_FLOAT16,
  WEFT_BFLOAT16,
  WEFT_INT8,
  WEFT_INT16,
  WEFT_INT64,
  WEFT_UINT8,
  WEFT_UINT16,
  WEFT_UINT32,
  WEFT_UINT64,
  WEFT_OPAQUE,
} weft_type;

/* Row-major elements. Each string is its length, as a uint32_t, and then its bytes. */
typedef struct weft_bytes {
  const void* data;
  size_t size;
} weft_bytes;

/* Null if there is no memory. */
weft_context* weft_create(void);
/* Not while `weft_drain` runs. */
void weft_destroy(weft_context* context);
const char* weft_error(const weft_context* context);

/* One line for each row: "kernel" or "service", the name, the tensor parameters and the other parameters, separated by
 * semicolons. Kernels have TF.js's names throughout, and "*" stands for inputs that come as one array.
 */
const char* weft_table(void);
/* Runs a row. A kernel only records its work, so this is quick. A kernel takes two more arguments: a gradient for
 * each of its results, and some positions among the tensors of its own arguments. It then gives their gradients.
 */
int weft_call(weft_context* context, uint32_t row, weft_words arguments, weft_words* results);

int weft_write(weft_context* context, uint32_t type, weft_words shape, weft_bytes elements, uint32_t* handle);
/* Computes the tensor if it has to, and stores no other. */
int weft_read(weft_context* context, uint32_t handle, weft_bytes* elements);
int weft_release(weft_context* context, uint32_t handle);

/* Work waits in a queue, in which each job has a ticket that is larger than those before it. */

/* Queues, as one plan, the tensors that have a handle, are still to be computed and are not queued yet. */
int weft_flush(weft_context* context, double* ticket);
/* Queues a call, and gives the handle of a task. After the job, the service "FinishTask" gives its results. */
int weft_call_later(weft_context* context, uint32_t row, weft_words arguments, uint32_t* task, double* ticket);
/* Runs the jobs up to a ticket, or waits for the thread that does. Any thread may call this. A job's failure is
 * reported to whoever asks for its results.
 */
void weft_drain(weft_context* context, double ticket);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*, readability-identifier-naming) */

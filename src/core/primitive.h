// The primitives: all that a back end has to run, and all that needs a gradient rule.
//
// Each has one output, whose shape is known when it is recorded. Arrays are dense and row-major. Ops check arguments,
// so a primitive assumes that they are valid. Back ends never see strings, nor an output without elements, but an
// input may be empty. Only the movement primitives (Reshape to Concat, and Gather) see complex64. What takes int32
// takes any integer, indices aside. What takes float32 takes float64, but for Random, Resize and Fft, and the
// elementwise, indexing and reducing primitives also take the 16-bit floats. MatMul takes nothing under 32 bits.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/fingerprint.h"
#include "core/tensor_type.h"

namespace weft {

enum class Prim : std::uint8_t {
  Input,     ///< A value that is given when the plan runs.
  Constant,  ///< A stored value.
  Iota,      ///< () -> int32 [n]: 0, 1, ... n - 1.
  Random,    ///< (key int32 [4]) -> float32. RandomAttrs. Element i is `random_value(key, i)` on every back end.

  // Elementwise. Operands have one dtype, and broadcast by NumPy's rules.
  Unary,    ///< (x). UnaryAttrs.
  Binary,   ///< (a, b). BinaryOp.
  Compare,  ///< (a, b) -> bool. CompareOp.
  Select,   ///< (bool condition, a, b).
  Cast,     ///< (x). By the rules of `cast_numbers`.

  // Movement.
  Reshape,    ///< (x). The same bytes. It also views complex64 [...] as float32 [..., 2], and back.
  Transpose,  ///< (x). TransposeAttrs.
  Broadcast,  ///< (x), by NumPy's rules.
  Slice,      ///< (x). SliceAttrs.
  Pad,        ///< (x, scalar fill). PadAttrs.
  Concat,     ///< (x...). AxisAttrs.

  // Indexing. Indices are int32, and ops reshape to these forms.
  Gather,   ///< (x [batch, outer, n, inner], indices [batch, m]) -> [batch, outer, m, inner]. Zero outside [0, n).
  Scatter,  ///< (base [batch, outer, n, inner], indices [batch, m], updates [batch, outer, m, inner]). ScatterOp.
            ///< Updates apply in order, and those with an index outside [0, n) are dropped.
  TopK,     ///< (x [rows, n]) -> int32 [rows, k]: positions, largest value first, ties by position. NaN is largest.
  SearchSorted,  ///< (sorted [rows, n], values [rows, m]) -> int32 [rows, m]. SearchSide.

  // Reductions. Reduced axes stay, with size 1.
  Reduce,      ///< (x). ReduceAttrs. Over no elements it gives the op's identity, and Mean gives NaN.
  ArgReduce,   ///< (x) -> int32. ArgReduceAttrs. The first best position; a NaN is only chosen at position 0.
  Scan,        ///< (x). ScanAttrs.
  Softmax,     ///< (float32 x), over the last axis.
  LogSoftmax,  ///< (float32 x), over the last axis.
  Normalize,   ///< (float32 x): (x - mean) / sqrt(variance + epsilon) over the last axis. NormalizeAttrs.

  // Products and windows: float32, channels last, with 2 or 3 spatial axes. MatMul also takes int32.
  MatMul,          ///< (a [batch..., m, k], b [batch..., k, n]). MatMulAttrs. Equal ranks; batch axes broadcast.
  Conv,            ///< (x [N, spatial..., C], filter [window..., C / groups, O]). ConvAttrs.
  ConvGradInput,   ///< (dy, filter) -> the shape of x. The ConvAttrs of the Conv. This is transposed convolution.
  ConvGradFilter,  ///< (x, dy) -> the shape of the filter. The ConvAttrs of the Conv.
  Pool,            ///< (x [N, spatial..., C]). PoolAttrs. Padding takes no part, not even in an average's divisor.
  PoolGrad,        ///< (dy, x) -> the shape of x. The PoolAttrs of the Pool. Max sends dy to the first maximum.
  Resize,          ///< (x [N, H, W, C]). ResizeAttrs. `resize_tap` gives the samples.
  ResizeGrad,      ///< (dy) -> the shape of x: the exact transpose of Resize.
  Fft,             ///< (float32 [rows, n, 2]): real and imaginary parts, for any n. FftAttrs. The inverse divides by n.

  Host,  ///< (x...). HostAttrs: a C++ function on host memory.

  // A back end that does not run loops is given them unrolled.
  Loop,        ///< (initial states..., sequences..., invariants...). LoopAttrs. Only a LoopResult reads it.
  LoopResult,  ///< (loop). LoopResultAttrs.

  // Composites. These four run on the host unless `Capabilities::composites` has them.
  DynamicScale,   ///< (float32 x) -> float32 [2]: the scale and zero point of the uint8 codes that cover x and 0.
  Quantize,       ///< (float32 x, float32 [2] scale and zero point) -> int8 or uint8. Halves round to even.
  Dequantize,     ///< (codes, scales, zero points) -> float32 [rows, columns]. BlockFormat.
  IntegerMatMul,  ///< (a [..., k], b [k, n], a's one zero point, b's one or n), each int8 or uint8. The exact int32
                  ///< sums of the centred codes, or those as float32.

  // These composites are found by rewrites. A back end that lacks one runs the primitives that it is found in.
  QuantizedMatMul,  ///< (x [..., k], codes, scales, zero points): x times their Dequantize. QuantizedMatMulAttrs.
  RmsNormalize,     ///< (x): x / sqrt(mean(x * x) + epsilon) over the last axis. NormalizeAttrs.
  Rotate,           ///< (x, cos, sin): x * cos + concat(-second half, first half) * sin. The last two broadcast.
  Attention,        ///< (query, key, value, masks...). AttentionAttrs.
  AttentionGrad,    ///< (query, key, value, masks..., dy) -> their three gradients, flattened and joined. Each has all
                    ///< the batch axes. The AttentionAttrs of the Attention.

  // Ops never give these to a back end.
  Pack,       ///< (matrix). PackAttrs. The CPU back end adds it, for a MatMul whose `packed_b` is set.
  AllReduce,  ///< (x). AllReduceAttrs. The sum over all ranks. The graph is cut here, into plans that run in turn.
};

/// Primitives that back ends treat alike.
enum class PrimKind : std::uint8_t {
  Leaf,
  Generator,
  Elementwise,
  Reshape,
  View,  ///< Reads its operand with other strides.
  Copy,
  Indexing,
  Reduction,
  Row,  ///< Works on each run of the last axis as a whole.
  MatMul,
  Convolution,
  Pool,
  Resize,
  Fft,
  Host,
  Loop,
  Composite,
  Internal,
};

struct PrimTraits {
  std::string_view name;
  PrimKind kind;
  /// Whether its result is made in blocks that further elementwise work can follow while they are in the cache.
  bool takes_epilogue = false;
  /// Whether it reads slices, transposes and broadcasts where they lie, as long as their rows are dense.
  bool reads_views = false;
};

/// A switch and not an array, so that the compiler reports a primitive without a row.
constexpr PrimTraits traits_of(Prim prim) {
#define WEFT_ROW(name, ...) \
  case Prim::name:          \
    return {#name, PrimKind::__VA_ARGS__};
  switch (prim) {
    WEFT_ROW(Input, Leaf)
    WEFT_ROW(Constant, Leaf)
    WEFT_ROW(Iota, Generator)
    WEFT_ROW(Random, Generator)
    WEFT_ROW(Unary, Elementwise)
    WEFT_ROW(Binary, Elementwise)
    WEFT_ROW(Compare, Elementwise)
    WEFT_ROW(Select, Elementwise)
    WEFT_ROW(Cast, Elementwise)
    WEFT_ROW(Reshape, Reshape)
    WEFT_ROW(Transpose, View)
    WEFT_ROW(Broadcast, View)
    WEFT_ROW(Slice, View)
    WEFT_ROW(Pad, Copy)
    WEFT_ROW(Concat, Copy)
    WEFT_ROW(Gather, Indexing)
    WEFT_ROW(Scatter, Indexing)
    WEFT_ROW(TopK, Indexing)
    WEFT_ROW(SearchSorted, Indexing)
    WEFT_ROW(Reduce, Reduction)
    WEFT_ROW(ArgReduce, Reduction)
    WEFT_ROW(Scan, Reduction)
    WEFT_ROW(Softmax, Row, true)
    WEFT_ROW(LogSoftmax, Row, true)
    WEFT_ROW(Normalize, Row, true)
    WEFT_ROW(MatMul, MatMul, true)
    WEFT_ROW(Conv, Convolution, true)
    WEFT_ROW(ConvGradInput, Convolution, true)
    WEFT_ROW(ConvGradFilter, Convolution, true)
    WEFT_ROW(Pool, Pool, true)
    WEFT_ROW(PoolGrad, Pool, true)
    WEFT_ROW(Resize, Resize, true)
    WEFT_ROW(ResizeGrad, Resize)
    WEFT_ROW(Fft, Fft)
    WEFT_ROW(Host, Host)
    WEFT_ROW(Loop, Loop)
    WEFT_ROW(LoopResult, Loop)
    WEFT_ROW(DynamicScale, Composite)
    WEFT_ROW(Quantize, Composite)
    WEFT_ROW(Dequantize, Composite)
    WEFT_ROW(IntegerMatMul, Composite, true)
    WEFT_ROW(QuantizedMatMul, Composite, true)
    WEFT_ROW(RmsNormalize, Composite, true)
    WEFT_ROW(Rotate, Composite, false, true)
    WEFT_ROW(Attention, Composite, false, true)
    WEFT_ROW(AttentionGrad, Composite, false, true)
    WEFT_ROW(Pack, Internal)
    WEFT_ROW(AllReduce, Internal)
  }
#undef WEFT_ROW
  __builtin_unreachable();
}

/// Passes ask this of every node. Flattened, it is one look into a table.
[[gnu::flatten]] inline PrimKind kind_of(Prim prim) { return traits_of(prim).kind; }

/// All take float32. Those up to Not also take int32, and Not takes only int32 (bitwise) and bool.
/// NaN goes through every op but Sign, where it gives 0.
enum class UnaryOp : std::uint8_t {
  Abs,
  Neg,
  Sign,
  Square,
  Clamp,  ///< min(max(x, alpha), beta). ReLU has alpha 0 and beta infinity.
  Step,   ///< x > 0 ? 1 : alpha.
  Not,
  Ceil,
  Floor,
  Round,  ///< Halves go to the even neighbour.
  Reciprocal,
  Sqrt,
  Rsqrt,
  Exp,
  Expm1,
  Log,
  Log1p,
  Sin,
  Cos,
  Tan,
  Asin,
  Acos,
  Atan,
  Sinh,
  Cosh,
  Tanh,
  Asinh,
  Acosh,
  Atanh,
  Erf,
  Erfc,
  Sigmoid,
  Softplus,
  Elu,          ///< x >= 0 ? beta * x : alpha * expm1(x). ELU has both 1; SELU is the same form.
  LeakyRelu,    ///< x < 0 ? alpha * x : x.
  HardSigmoid,  ///< clamp(alpha * x + beta, 0, 1).
  HardSwish,    ///< x * clamp(x / 6 + 1 / 2, 0, 1).
  Swish,        ///< x * sigmoid(x).
  Gelu,         ///< x * (1 + erf(x / sqrt(2))) / 2.
};

/// On float32 and int32, unless noted. int32 wraps around, and its division by zero gives 0.
enum class BinaryOp : std::uint8_t {
  Add,
  Sub,
  Mul,
  Div,       ///< int32 truncates.
  FloorDiv,  ///< floor(a / b).
  Mod,       ///< Has the sign of b.
  Pow,
  Max,  ///< NaN if either is.
  Min,  ///< NaN if either is.
  SquaredDifference,
  Atan2,       ///< float32 only.
  Prelu,       ///< a < 0 ? a * b : a. float32 only.
  And,         ///< bool, or bitwise on int32.
  Or,          ///< bool, or bitwise on int32.
  Xor,         ///< bool, or bitwise on int32.
  ShiftLeft,   ///< int32 only. The count is clamped to the type's bits.
  ShiftRight,  ///< int32 only, arithmetic. The count is clamped likewise.
};

enum class CompareOp : std::uint8_t { Equal, NotEqual, Less, LessEqual, Greater, GreaterEqual };
/// Bool takes only Assign.
enum class ScatterOp : std::uint8_t { Assign, Add, Mul, Max, Min };
enum class SearchSide : std::uint8_t { Left, Right };
/// Max and Min give NaN if any element is, and on bool are "any" and "all". Mean takes only float32.
enum class ReduceOp : std::uint8_t { Sum, Prod, Max, Min, Mean };
/// Max passes over NaN, as TF.js does. A window that lies wholly in the padding gives -infinity, 0 and -1.
/// ArgMax gives int32: the row-major position of the first maximum among the spatial positions of its image.
enum class PoolOp : std::uint8_t { Max, Average, ArgMax };
enum class ResizeMode : std::uint8_t { Nearest, Bilinear };
/// Uniform is on [0, 1). The others have mean 0 and deviation 1, and TruncatedNormal is cut at two deviations.
enum class Distribution : std::uint8_t { Uniform, Normal, TruncatedNormal };

struct RandomAttrs {
  Distribution distribution;
  bool operator==(const RandomAttrs&) const = default;
};

struct UnaryAttrs {
  UnaryOp op;
  float alpha = 0;
  float beta = 0;
  bool operator==(const UnaryAttrs&) const = default;
};

struct TransposeAttrs {
  Ints permutation;  ///< Output axis i is input axis permutation[i].
  bool operator==(const TransposeAttrs&) const = default;
};

/// out[i] = x[begin + i * step] on each axis. A step may be negative.
struct SliceAttrs {
  Ints begin;
  Ints step;
  bool operator==(const SliceAttrs&) const = default;
};

/// out[begin + i * step] = x[i] on each axis, and the fill elsewhere: the transpose of Slice. All of x lands inside.
struct PadAttrs {
  Ints begin;
  Ints step;
  bool operator==(const PadAttrs&) const = default;
};

struct AxisAttrs {
  int axis;
  bool operator==(const AxisAttrs&) const = default;
};

struct ReduceAttrs {
  ReduceOp op;
  Ints axes;  ///< Ascending.
  bool operator==(const ReduceAttrs&) const = default;
};

struct ArgReduceAttrs {
  ReduceOp op;  ///< Max or Min.
  int axis;
  bool operator==(const ArgReduceAttrs&) const = default;
};

struct ScanAttrs {
  ReduceOp op;  ///< Sum or Prod.
  int axis;
  bool exclusive = false;
  bool reverse = false;
  bool operator==(const ScanAttrs&) const = default;
};

struct NormalizeAttrs {
  float epsilon;
  bool operator==(const NormalizeAttrs&) const = default;
};

/// A flag says that the operand is stored with its last two axes swapped.
struct MatMulAttrs {
  bool transpose_a = false;
  bool transpose_b = false;
  /// The right operand comes from a Pack.
  bool packed_b = false;
  bool operator==(const MatMulAttrs&) const = default;
};

/// A matrix whose elements are `(code - zero point) * scale`, with a scale for each block. The blocks at the far edges
/// may be smaller. The codes are dense and row-major: float16, int8, or uint8 that hold several, the first lowest.
/// There is one zero point, or one for each scale. Both are float32, and float16 has the zero point 0.
struct BlockFormat {
  int bits;
  std::int64_t block_rows;
  std::int64_t block_columns;
  /// Whether the model allows a product with this matrix to round its other operand to 8 bits.
  bool integer_products = false;
  bool operator==(const BlockFormat&) const = default;
};

/// The codes have 4, 8 or 16 bits, and a block takes the whole depth or a multiple of 8 steps along it.
struct QuantizedMatMulAttrs {
  BlockFormat format;
  /// The matrix has a row for each column of the result.
  bool transposed;
  bool operator==(const QuantizedMatMulAttrs&) const = default;
};

enum class MaskKind : std::uint8_t {
  Add,      ///< float32 [batch..., m, n], added to the scores.
  Replace,  ///< The same shape. Infinity keeps a score, and any other value, which is negative, takes its place.
  Limit,    ///< int32 [batch..., m, 1]: how many keys a query sees. Minus infinity is added to the other scores.
};

/// softmax(masks(query * key' * scale)) * value, for float32 [batch..., m, d], [batch..., n, d] and [batch..., n, e].
/// All operands have one rank. Their batch axes broadcast, and so do the rows of a mask. None is empty.
struct AttentionAttrs {
  static constexpr int kMostMasks = 3;

  float scale = 1;
  /// Where the axis of the m queries stands in the result. The last axis is e, and the others are the batch's.
  int query_axis = 0;
  int mask_count = 0;
  /// In the order in which they apply.
  std::array<MaskKind, kMostMasks> masks = {};
  /// Weights that would be NaN are zero, as PyTorch has them for a query that sees no key. Not for AttentionGrad.
  bool zeroes_nan_weights = false;
  bool operator==(const AttentionAttrs&) const = default;
};

struct PackAttrs {
  bool transposed;
  bool operator==(const PackAttrs&) const = default;
};

struct AllReduceAttrs {
  int order;  ///< Among the transfers of one call, which all ranks must start alike.
  bool operator==(const AllReduceAttrs&) const = default;
};

struct Graph;

/// Runs `body` once for each index along the first axis of the sequences. The body's inputs match the operands: the
/// states, one row of each sequence, and the invariants. Its outputs are the next states. It holds no Constant.
struct LoopAttrs {
  std::shared_ptr<const Graph> body;
  /// Stands for the body in keys.
  Fingerprint fingerprint;
  int states;
  int sequences;
  std::int64_t steps;  ///< At least 1.
  bool reverse = false;

  bool operator==(const LoopAttrs& other) const {
    return fingerprint == other.fingerprint && states == other.states && sequences == other.sequences &&
           steps == other.steps && reverse == other.reverse;
  }
};

/// Any value of a loop's body: the one of the step that runs last or, if `stacked`, one row for each index.
struct LoopResultAttrs {
  std::int32_t value;
  bool stacked;
  bool operator==(const LoopResultAttrs&) const = default;
};

/// Tap t of output position o reads input position o * stride + t * dilation - pad, or padding where that lies outside.
/// Entry i is for spatial axis i. The output's shape says how many positions there are, so it implies the far padding.
struct Window {
  std::array<int, 3> size = {1, 1, 1};
  std::array<int, 3> stride = {1, 1, 1};
  std::array<int, 3> dilation = {1, 1, 1};
  std::array<int, 3> pad = {0, 0, 0};
  bool operator==(const Window&) const = default;
};

/// Output channel o reads the input channels of group o / (O / groups). So a depthwise filter [h, w, C, M] is
/// [h, w, 1, C * M] with C groups.
struct ConvAttrs {
  Window window;
  int groups = 1;
  bool operator==(const ConvAttrs&) const = default;
};

struct PoolAttrs {
  PoolOp op;
  Window window;
  bool operator==(const PoolAttrs&) const = default;
};

struct ResizeAttrs {
  ResizeMode mode;
  bool align_corners = false;
  bool half_pixel_centers = false;
  bool float32_positions = false;
  bool operator==(const ResizeAttrs&) const = default;
};

struct FftAttrs {
  bool inverse = false;
  bool operator==(const FftAttrs&) const = default;
};

/// A dense array in host memory.
struct ArrayView {
  const void* data;
  const TensorType* type;

  template <class T>
  const T* as() const {
    return static_cast<const T*>(data);
  }
  const Shape& shape() const { return type->shape; }
};

struct HostKernel {
  std::string name;
  /// Must be a pure function. It may throw `Error`, and may be called by several threads at once.
  std::function<void(std::span<const ArrayView> inputs, const TensorType& type, void* output)> run;
  /// It gives its first input unchanged, or throws. So it can run ahead of the plan that holds it.
  bool is_check = false;
  /// Never reused, unlike an address, so it can key a cache.
  std::int64_t id = next_id();

  static std::int64_t next_id();
};

/// Plans are cached by the kernel's id, so one that is used again and again should be made once.
struct HostAttrs {
  std::shared_ptr<const HostKernel> kernel;
  bool operator==(const HostAttrs&) const = default;
};

/// Holds nothing, or one of the attribute types above. It is a `std::variant` behind an opaque face, because
/// instantiating that variant here would add a second to the build of every file.
class Attrs {
 public:
  Attrs() noexcept;
  template <class A>
  Attrs(A value);
  Attrs(const Attrs& other);
  Attrs(Attrs&& other) noexcept;
  Attrs& operator=(const Attrs& other);
  Attrs& operator=(Attrs&& other) noexcept;
  ~Attrs();

  template <class A>
  const A& as() const;
  bool operator==(const Attrs& other) const;
  /// Appends words that are equal exactly when the attributes are.
  void append_key(std::vector<std::int64_t>& key) const;

 private:
  struct Variant;
  Variant& variant();
  const Variant& variant() const;

  alignas(Ints) std::byte storage_[sizeof(SliceAttrs) + alignof(Ints)];
};

/// A primitive with its attributes and the type of its output: a node, less its inputs.
struct Operation {
  Prim prim;
  TensorType type;
  Attrs attrs = {};

  template <class A>
  const A& as() const {
    return attrs.as<A>();
  }
  const Shape& shape() const { return type.shape; }
  DType dtype() const { return type.dtype; }

  bool is(Prim other) const { return prim == other; }
  bool is(UnaryOp op) const { return prim == Prim::Unary && as<UnaryAttrs>().op == op; }
  bool is(BinaryOp op) const { return prim == Prim::Binary && as<BinaryOp>() == op; }
  bool is(CompareOp op) const { return prim == Prim::Compare && as<CompareOp>() == op; }
  bool is(ReduceOp op) const { return prim == Prim::Reduce && as<ReduceAttrs>().op == op; }
  bool is(PrimKind other) const { return kind() == other; }
  PrimKind kind() const { return kind_of(prim); }
  bool is_leaf() const { return is(PrimKind::Leaf); }
  bool is_elementwise() const { return is(PrimKind::Elementwise); }

  bool operator==(const Operation&) const = default;
};

/// The most telling short name: "Add" for a Binary, "MaxPool" for a Pool.
std::string name_of(const Operation& op);
/// Appends words that are equal exactly when the operations are, for cache keys.
void append_key(const Operation& op, std::vector<std::int64_t>& key);

}  // namespace weft

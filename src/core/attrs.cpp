#include <bit>
#include <new>
#include <variant>

#include "core/primitive.h"

// clang-format off
#define WEFT_EACH_ATTRS(X)                                                                                        \
  X(RandomAttrs) X(UnaryAttrs) X(BinaryOp) X(CompareOp) X(TransposeAttrs) X(SliceAttrs) X(PadAttrs) X(AxisAttrs) \
  X(ScatterOp) X(SearchSide) X(ReduceAttrs) X(ArgReduceAttrs) X(ScanAttrs) X(NormalizeAttrs) X(MatMulAttrs)      \
  X(ConvAttrs) X(PoolAttrs) X(ResizeAttrs) X(FftAttrs) X(HostAttrs) X(LoopAttrs) X(LoopResultAttrs)              \
  X(BlockFormat) X(QuantizedMatMulAttrs) X(AttentionAttrs) X(PackAttrs) X(AllReduceAttrs)
// clang-format on

namespace weft {

struct Attrs::Variant {
#define WEFT_ALTERNATIVE(A) , A
  std::variant<std::monostate WEFT_EACH_ATTRS(WEFT_ALTERNATIVE)> value;
#undef WEFT_ALTERNATIVE
};

namespace {

struct KeyWriter {
  std::vector<std::int64_t>& key;

  template <class T>
  requires std::is_integral_v<T> || std::is_enum_v<T>
  void operator()(T value) const { key.push_back(static_cast<std::int64_t>(value)); }
  void operator()(float value) const { key.push_back(std::bit_cast<std::int32_t>(value)); }
  void operator()(const Ints& values) const {
    (*this)(values.size());
    key.insert(key.end(), values.begin(), values.end());
  }
  void operator()(const Window& window) const {
    for (int i = 0; i < 3; ++i) write(window.size[i], window.stride[i], window.dilation[i], window.pad[i]);
  }
  template <class... Fields>
  void write(const Fields&... fields) const {
    ((*this)(fields), ...);
  }

  void operator()(std::monostate) const {}
  void operator()(const RandomAttrs& a) const { write(a.distribution); }
  void operator()(const UnaryAttrs& a) const { write(a.op, a.alpha, a.beta); }
  void operator()(const TransposeAttrs& a) const { write(a.permutation); }
  void operator()(const SliceAttrs& a) const { write(a.begin, a.step); }
  void operator()(const PadAttrs& a) const { write(a.begin, a.step); }
  void operator()(const AxisAttrs& a) const { write(a.axis); }
  void operator()(const ReduceAttrs& a) const { write(a.op, a.axes); }
  void operator()(const ArgReduceAttrs& a) const { write(a.op, a.axis); }
  void operator()(const ScanAttrs& a) const { write(a.op, a.axis, a.exclusive, a.reverse); }
  void operator()(const NormalizeAttrs& a) const { write(a.epsilon); }
  void operator()(const MatMulAttrs& a) const { write(a.transpose_a, a.transpose_b, a.packed_b); }
  void operator()(const BlockFormat& a) const { write(a.bits, a.block_rows, a.block_columns, a.integer_products); }
  void operator()(const QuantizedMatMulAttrs& a) const { write(a.format, a.transposed); }
  void operator()(const AttentionAttrs& a) const {
    write(a.scale, a.query_axis, a.mask_count, a.masks[0], a.masks[1], a.masks[2], a.zeroes_nan_weights);
  }
  void operator()(const PackAttrs& a) const { write(a.transposed); }
  void operator()(const AllReduceAttrs& a) const { write(a.order); }
  void operator()(const LoopAttrs& a) const {
    write(a.fingerprint.low, a.fingerprint.high, a.states, a.sequences, a.steps, a.reverse);
  }
  void operator()(const LoopResultAttrs& a) const { write(a.value, a.stacked); }
  void operator()(const ConvAttrs& a) const { write(a.window, a.groups); }
  void operator()(const PoolAttrs& a) const { write(a.op, a.window); }
  void operator()(const ResizeAttrs& a) const {
    write(a.mode, a.align_corners, a.half_pixel_centers, a.float32_positions);
  }
  void operator()(const FftAttrs& a) const { write(a.inverse); }
  void operator()(const HostAttrs& a) const { write(a.kernel->id); }
};

}  // namespace

Attrs::Variant& Attrs::variant() { return *std::launder(reinterpret_cast<Variant*>(storage_)); }
const Attrs::Variant& Attrs::variant() const { return *std::launder(reinterpret_cast<const Variant*>(storage_)); }

Attrs::Attrs() noexcept {
  static_assert(sizeof(Variant) <= sizeof(storage_) && alignof(Variant) <= alignof(Attrs));
  new (storage_) Variant;
}
Attrs::Attrs(const Attrs& other) { new (storage_) Variant(other.variant()); }
Attrs::Attrs(Attrs&& other) noexcept { new (storage_) Variant(std::move(other.variant())); }
Attrs::~Attrs() { variant().~Variant(); }

Attrs& Attrs::operator=(const Attrs& other) { return *this = Attrs(other); }

Attrs& Attrs::operator=(Attrs&& other) noexcept {
  if (this != &other) {
    variant().~Variant();
    new (storage_) Variant(std::move(other.variant()));
  }
  return *this;
}

template <class A>
Attrs::Attrs(A value) {
  new (storage_) Variant{std::move(value)};
}

template <class A>
const A& Attrs::as() const {
  return std::get<A>(variant().value);
}

#define WEFT_INSTANTIATE(A) \
  template Attrs::Attrs(A); \
  template const A& Attrs::as<A>() const;
WEFT_EACH_ATTRS(WEFT_INSTANTIATE)
#undef WEFT_INSTANTIATE
#undef WEFT_EACH_ATTRS

bool Attrs::operator==(const Attrs& other) const { return variant().value == other.variant().value; }

void Attrs::append_key(std::vector<std::int64_t>& key) const { std::visit(KeyWriter{key}, variant().value); }

void append_key(const Operation& op, std::vector<std::int64_t>& key) {
  KeyWriter{key}.write(static_cast<int>(op.prim) << 8 | static_cast<int>(op.dtype()),
                       static_cast<const Ints&>(op.shape()));
  op.attrs.append_key(key);
}

}  // namespace weft

#include "backend/cpu/elementwise/vector_ops.h"

#include "backend/cpu/simd/vector_trigonometry.h"
#include "core/sampling.h"

namespace weft::cpu {
namespace {

static_assert(kLanes <= kMaxLanes);

struct Arguments {
  Floats a, b, c;
  float alpha, beta;
};

HWY_INLINE Int32s as_ints(Floats x) { return hn::BitCast(kInt, x); }
HWY_INLINE Floats as_lanes(Floats x) { return x; }
HWY_INLINE Floats as_lanes(Int32s x) { return hn::BitCast(kFloat, x); }
HWY_INLINE Floats as_lanes(hn::Mask<IntTag> x) { return as_lanes(hn::IfThenElseZero(x, hn::Set(kInt, 1))); }
HWY_INLINE Floats as_lanes(hn::Mask<FloatTag> x) { return as_lanes(hn::RebindMask(kInt, x)); }

template <int kArity, class Op>
HWY_FLATTEN void apply_op(const OpCall& call) {
  const LaneBlock out = call.out, a = call.in[0], b = call.in[kArity > 1 ? 1 : 0], c = call.in[kArity - 1];
  const std::int64_t rows = call.rows, columns = call.columns;
  const float alpha = call.parameters.alpha, beta = call.parameters.beta;
  for (std::int64_t row = 0; row < rows; ++row) {
    const float* a_row = a.data + row * a.row_stride;
    const float* b_row = b.data + row * b.row_stride;
    const float* c_row = c.data + row * c.row_stride;
    float* to = out.data + row * out.row_stride;
    std::int64_t i = 0;
    // A uniform operand has `kMaxLanes` copies, so `ahead` needs no mask.
    const auto compute = [&](auto read, int ahead) {
      const Floats x = read(a_row + (i & a.column_mask) + ahead);
      return as_lanes(Op{}(Arguments{x, kArity > 1 ? read(b_row + (i & b.column_mask) + ahead) : x,
                                     kArity > 2 ? read(c_row + (i & c.column_mask) + ahead) : x, alpha, beta}));
    };
    const auto whole = [](const float* from) { return load(from); };
    for (; 2 * kLanes <= kMaxLanes && i + 2 * kLanes <= columns; i += 2 * kLanes) {
      const Floats first = compute(whole, 0), second = compute(whole, kLanes);
      store(first, to + i);
      store(second, to + i + kLanes);
    }
    for (; i < columns; i += kLanes) {
      const std::int64_t rest = columns - i;
      store_up_to(compute([rest](const float* from) { return load_up_to(from, rest); }, 0), to + i, rest);
    }
  }
}

template <int kArity, class Op>
constexpr OpFunction op_function(Op) {
  return apply_op<kArity, Op>;
}

// An op of `arity` operands, as an expression of `v`.
#define WEFT_OP(arity, ...) op_function<arity>([](const Arguments& v) { return __VA_ARGS__; })

HWY_NOINLINE Floats lane_by_lane(Floats x, float (*function)(float)) {
  float lanes[kLanes];
  store(x, lanes);
  for (float& lane : lanes) lane = function(lane);
  return load(lanes);
}

HWY_INLINE bool are_within(Floats x, float size) { return hn::AllFalse(kFloat, hn::Gt(hn::Abs(x), splat(size))); }

HWY_INLINE Floats any_sine(Floats x, int quarter_turns) {
  return are_within(x, kLargestVectorAngle) ? shifted_sine(x, quarter_turns)
                                            : lane_by_lane(x, quarter_turns == 0 ? sinf : cosf);
}

/// Near a pole, a tangent magnifies the error of the reduced angle, which grows with the number of turns.
HWY_INLINE Floats any_tangent(Floats x) {
  return are_within(x, 32) ? shifted_sine(x, 0) / shifted_sine(x, 1) : lane_by_lane(x, tanf);
}

HWY_INLINE Floats where_negative(Floats x, Floats value) { return hn::IfThenElse(hn::Lt(x, splat(0)), value, x); }
HWY_INLINE Floats one_if_positive(Floats x) { return hn::IfThenElseZero(hn::Gt(x, splat(0)), splat(1)); }

HWY_INLINE Floats whole_power(Floats x, int exponent) {
  Floats result = splat(1);
  for (int i = 0; i < exponent || i < -exponent; ++i) result = result * x;
  return exponent < 0 ? splat(1) / result : result;
}

OpFunction float_unary(UnaryOp op) {
  switch (op) {
      // clang-format off
    case UnaryOp::Abs: return WEFT_OP(1, hn::Abs(v.a));
    case UnaryOp::Neg: return WEFT_OP(1, hn::Neg(v.a));
    case UnaryOp::Sign: return WEFT_OP(1, one_if_positive(v.a) - one_if_positive(hn::Neg(v.a)));
    case UnaryOp::Square: return WEFT_OP(1, v.a * v.a);
    case UnaryOp::Clamp: return WEFT_OP(1, vector_clamp(v.a, v.alpha, v.beta));
    case UnaryOp::Step:
      return WEFT_OP(1, hn::IfThenElse(hn::Le(v.a, splat(0)), splat(v.alpha),
                                       hn::IfThenElse(hn::IsNaN(v.a), v.a, splat(1))));
    case UnaryOp::Ceil: return WEFT_OP(1, hn::Ceil(v.a));
    case UnaryOp::Floor: return WEFT_OP(1, hn::Floor(v.a));
    case UnaryOp::Round: return WEFT_OP(1, hn::Round(v.a));
    case UnaryOp::Reciprocal: return WEFT_OP(1, splat(1) / v.a);
    case UnaryOp::Sqrt: return WEFT_OP(1, hn::Sqrt(v.a));
    case UnaryOp::Rsqrt: return WEFT_OP(1, splat(1) / hn::Sqrt(v.a));
    case UnaryOp::Exp: return WEFT_OP(1, vector_exp(v.a));
    case UnaryOp::Expm1: return WEFT_OP(1, vector_expm1(v.a));
    case UnaryOp::Log: return WEFT_OP(1, vector_log(v.a));
    case UnaryOp::Log1p: return WEFT_OP(1, vector_log1p(v.a));
    case UnaryOp::Sin: return WEFT_OP(1, any_sine(v.a, 0));
    case UnaryOp::Cos: return WEFT_OP(1, any_sine(v.a, 1));
    case UnaryOp::Asin: return WEFT_OP(1, vector_asin(v.a));
    case UnaryOp::Acos: return WEFT_OP(1, vector_acos(v.a));
    case UnaryOp::Atan: return WEFT_OP(1, vector_atan(v.a));
    case UnaryOp::Sinh: return WEFT_OP(1, vector_sinh(v.a));
    case UnaryOp::Cosh: return WEFT_OP(1, vector_cosh(v.a));
    case UnaryOp::Asinh: return WEFT_OP(1, vector_asinh(v.a));
    case UnaryOp::Acosh: return WEFT_OP(1, vector_acosh(v.a));
    case UnaryOp::Atanh: return WEFT_OP(1, vector_atanh(v.a));
    case UnaryOp::Tan: return WEFT_OP(1, any_tangent(v.a));
    case UnaryOp::Tanh: return WEFT_OP(1, vector_tanh(v.a));
    case UnaryOp::Erf: return WEFT_OP(1, vector_erf(v.a));
    case UnaryOp::Erfc: return WEFT_OP(1, vector_erfc(v.a));
    case UnaryOp::Sigmoid: return WEFT_OP(1, vector_sigmoid(v.a));
    case UnaryOp::Softplus: return WEFT_OP(1, vector_softplus(v.a));
    case UnaryOp::Elu:
      return WEFT_OP(1, hn::IfThenElse(hn::Lt(v.a, splat(0)), splat(v.alpha) * expm1_of_negative(v.a),
                                       splat(v.beta) * v.a));
    case UnaryOp::LeakyRelu: return WEFT_OP(1, where_negative(v.a, v.a * splat(v.alpha)));
    case UnaryOp::HardSigmoid: return WEFT_OP(1, vector_clamp(v.a * splat(v.alpha) + splat(v.beta), 0, 1));
    case UnaryOp::HardSwish: return WEFT_OP(1, v.a * vector_clamp(v.a * splat(1.0f / 6) + splat(0.5f), 0, 1));
    case UnaryOp::Swish: return WEFT_OP(1, v.a * vector_sigmoid(v.a));
    case UnaryOp::Gelu: return WEFT_OP(1, vector_gelu(v.a));
    default: return nullptr;
      // clang-format on
  }
}

OpFunction find_unary(UnaryOp op, DType dtype) {
  if (dtype == DType::Float32) return float_unary(op);
  if (dtype == DType::Bool) return op == UnaryOp::Not ? WEFT_OP(1, hn::Xor(as_ints(v.a), hn::Set(kInt, 1))) : nullptr;
  switch (op) {
      // clang-format off
    case UnaryOp::Abs: return WEFT_OP(1, hn::Abs(as_ints(v.a)));
    case UnaryOp::Neg: return WEFT_OP(1, hn::Neg(as_ints(v.a)));
    case UnaryOp::Square: return WEFT_OP(1, as_ints(v.a) * as_ints(v.a));
    case UnaryOp::Not: return WEFT_OP(1, hn::Not(v.a));
    default: return nullptr;
      // clang-format on
  }
}

OpFunction float_binary(BinaryOp op) {
  switch (op) {
      // clang-format off
    case BinaryOp::Add: return WEFT_OP(2, v.a + v.b);
    case BinaryOp::Sub: return WEFT_OP(2, v.a - v.b);
    case BinaryOp::Mul: return WEFT_OP(2, v.a * v.b);
    case BinaryOp::Div: return WEFT_OP(2, v.a / v.b);
    case BinaryOp::FloorDiv: return WEFT_OP(2, hn::Floor(v.a / v.b));
    case BinaryOp::Max: return WEFT_OP(2, max_or_nan(v.a, v.b));
    case BinaryOp::Min: return WEFT_OP(2, min_or_nan(v.a, v.b));
    case BinaryOp::SquaredDifference: return WEFT_OP(2, (v.a - v.b) * (v.a - v.b));
    case BinaryOp::Atan2: return WEFT_OP(2, vector_atan2(v.a, v.b));
    case BinaryOp::Prelu: return WEFT_OP(2, where_negative(v.a, v.a * v.b));
    default: return nullptr;
      // clang-format on
  }
}

OpFunction find_binary(BinaryOp op, DType dtype) {
  if (dtype == DType::Float32) return float_binary(op);
  if (dtype == DType::Bool && op != BinaryOp::And && op != BinaryOp::Or && op != BinaryOp::Xor) return nullptr;
  switch (op) {
      // clang-format off
    case BinaryOp::Add: return WEFT_OP(2, as_ints(v.a) + as_ints(v.b));
    case BinaryOp::Sub: return WEFT_OP(2, as_ints(v.a) - as_ints(v.b));
    case BinaryOp::Mul: return WEFT_OP(2, as_ints(v.a) * as_ints(v.b));
    case BinaryOp::Max: return WEFT_OP(2, hn::Max(as_ints(v.a), as_ints(v.b)));
    case BinaryOp::Min: return WEFT_OP(2, hn::Min(as_ints(v.a), as_ints(v.b)));
    case BinaryOp::And: return WEFT_OP(2, hn::And(v.a, v.b));
    case BinaryOp::Or: return WEFT_OP(2, hn::Or(v.a, v.b));
    case BinaryOp::Xor: return WEFT_OP(2, hn::Xor(v.a, v.b));
    default: return nullptr;
      // clang-format on
  }
}

template <class Tag>
OpFunction comparison(CompareOp op) {
  switch (op) {
      // clang-format off
    case CompareOp::Equal: return WEFT_OP(2, hn::Eq(hn::BitCast(Tag(), v.a), hn::BitCast(Tag(), v.b)));
    case CompareOp::NotEqual: return WEFT_OP(2, hn::Not(hn::Eq(hn::BitCast(Tag(), v.a), hn::BitCast(Tag(), v.b))));
    case CompareOp::Less: return WEFT_OP(2, hn::Lt(hn::BitCast(Tag(), v.a), hn::BitCast(Tag(), v.b)));
    case CompareOp::Greater: return WEFT_OP(2, hn::Gt(hn::BitCast(Tag(), v.a), hn::BitCast(Tag(), v.b)));
    default: break;
      // clang-format on
  }
  const bool less = op == CompareOp::LessEqual;
  if constexpr (hwy::IsFloat<hn::TFromD<Tag>>()) {
    return less ? WEFT_OP(2, hn::Le(v.a, v.b)) : WEFT_OP(2, hn::Ge(v.a, v.b));
  } else {
    return less ? WEFT_OP(2, hn::Not(hn::Gt(as_ints(v.a), as_ints(v.b))))
                : WEFT_OP(2, hn::Not(hn::Lt(as_ints(v.a), as_ints(v.b))));
  }
}

OpFunction find_compare(CompareOp op, DType dtype) {
  return dtype == DType::Float32 ? comparison<FloatTag>(op) : comparison<IntTag>(op);
}

constexpr OpFunction kCopy = WEFT_OP(1, v.a);

OpFunction find_cast(DType from, DType to) {
  if (from == to || (from == DType::Bool && to == DType::Int32)) return kCopy;
  if (to == DType::Float32) return WEFT_OP(1, hn::ConvertTo(kFloat, as_ints(v.a)));
  if (to == DType::Int32) return WEFT_OP(1, hn::ConvertTo(kInt, hn::IfThenZeroElse(hn::IsNaN(v.a), v.a)));
  return from == DType::Float32 ? WEFT_OP(1, hn::Not(hn::Eq(v.a, splat(0))))
                                : WEFT_OP(1, hn::Not(hn::Eq(as_ints(v.a), hn::Zero(kInt))));
}

constexpr hn::Rebind<std::uint8_t, IntTag> kByte;

void widen(const std::uint8_t* from, float* to, std::int64_t count) {
  for (std::int64_t i = 0; i < count; i += kLanes) {
    store(as_lanes(hn::PromoteTo(kInt, hn::LoadU(kByte, from + i))), to + i);
  }
}

void narrow(const float* from, std::uint8_t* to, std::int64_t count) {
  std::int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) hn::StoreU(hn::DemoteTo(kByte, as_ints(load(from + i))), kByte, to + i);
  for (; i < count; ++i) {
    std::int32_t lane = 0;
    std::memcpy(&lane, from + i, sizeof lane);
    to[i] = static_cast<std::uint8_t>(lane);
  }
}

using WordTag = hn::ScalableTag<std::uint32_t>;
using Words = hn::Vec<WordTag>;

HWY_INLINE Words word(std::uint32_t value) { return hn::Set(WordTag(), value); }

/// `mix_bits` on each lane.
HWY_INLINE Words mix_lanes(Words x) {
  x = hn::Xor(x, hn::ShiftRight<16>(x)) * word(0x7feb352dU);
  x = hn::Xor(x, hn::ShiftRight<15>(x)) * word(0x846ca68bU);
  return hn::Xor(x, hn::ShiftRight<16>(x));
}

void random_values(Distribution distribution, const std::uint32_t* key, std::uint32_t first, std::int64_t count,
                   float* to) {
  for (std::int64_t i = 0; i < count; i += kLanes) {
    const std::uint32_t index = first + static_cast<std::uint32_t>(i);
    const Words seed = mix_lanes(hn::Xor(mix_lanes(hn::Iota(WordTag(), 0) + word(index + key[0])), word(key[1])));
    const auto uniform = [&](std::uint32_t draw) {
      const Words bits = hn::Xor(mix_lanes(seed + word(key[2] + draw * 0x9e3779b9U)), word(key[3]));
      return hn::ConvertTo(kFloat, hn::BitCast(kInt, hn::ShiftRight<8>(bits))) * splat(0x1p-24f);
    };
    const auto normal = [&](std::uint32_t draw) {
      const Floats radius = hn::Sqrt(splat(-2) * vector_log(uniform(draw) + splat(0x1p-24f)));
      return radius * shifted_sine(splat(6.2831853f) * uniform(draw + 1), 1);
    };
    Floats values = distribution == Distribution::Uniform ? uniform(0) : normal(0);
    if (distribution == Distribution::TruncatedNormal) {
      for (std::uint32_t draw = 2; !hn::AllTrue(kFloat, hn::Le(hn::Abs(values), splat(2))); draw += 2) {
        values = hn::IfThenElse(hn::Le(hn::Abs(values), splat(2)), values, normal(draw));
      }
    }
    store_up_to(values, to + i, count - i);
  }
}

void adam_update(const AdamUpdate& given, std::int64_t begin, std::int64_t end) {
  const AdamUpdate update = given;
  for (std::int64_t i = begin; i < end; i += kLanes) {
    const auto advanced = [i](const AdamUpdate::Moment& moment, Floats term) {
      return load(moment.before + i) * splat(moment.decay) + term * splat(moment.rate);
    };
    const Floats gradient = load(update.gradient + i), weights = load(update.weights + i) * splat(update.kept);
    const Floats first = advanced(update.first, gradient), second = advanced(update.second, gradient * gradient);
    store_up_to(first, update.first.after + i, end - i);
    store_up_to(second, update.second.after + i, end - i);
    store_up_to(weights - first * splat(update.scale) / (hn::Sqrt(second) + splat(update.epsilon)),
                update.new_weights + i, end - i);
  }
}

/// The new cell's tanh is in a second loop. It depends on three gates, so in the first it would make one long chain of
/// latencies.
void lstm_row(const LstmRow& given, std::int64_t units) {
  const LstmRow row = given;
  const auto keep = [&](int result, std::int64_t i, Floats values) {
    if (row.results[result] != nullptr) store_up_to(values, row.results[result] + i, units - i);
    return values;
  };
  constexpr std::int64_t kRun = 256;
  float cells[kRun];
  for (std::int64_t first = 0; first < units; first += kRun) {
    const std::int64_t end = HWY_MIN(units, first + kRun);
    for (std::int64_t i = first; i < end; i += kLanes) {
      const Floats input = keep(LstmRow::kInputGate, i, vector_sigmoid(load(row.inputs[LstmRow::kInputGate] + i))),
                   forget = keep(LstmRow::kForgetGate, i, vector_sigmoid(load(row.inputs[LstmRow::kForgetGate] + i)));
      store(keep(LstmRow::kNewCell, i,
                 forget * load(row.inputs[LstmRow::kOldCell] + i) +
                     input * keep(LstmRow::kCandidate, i, vector_tanh(load(row.inputs[LstmRow::kCandidate] + i)))),
            cells + (i - first));
    }
    for (std::int64_t i = first; i < end; i += kLanes) {
      keep(LstmRow::kNewState, i,
           keep(LstmRow::kOutputGate, i, vector_sigmoid(load(row.inputs[LstmRow::kOutputGate] + i))) *
               keep(LstmRow::kNewCellTanh, i, vector_tanh(load(cells + (i - first)))));
    }
  }
}

}  // namespace

WEFT_SIMD_TABLE(VectorOps) {
  return {
      .unary = find_unary,
      .binary = find_binary,
      .compare = find_compare,
      .cast = find_cast,
      .select = WEFT_OP(3, hn::IfThenElse(hn::RebindMask(kFloat, hn::Eq(as_ints(v.a), hn::Zero(kInt))), v.c, v.b)),
      .copy = kCopy,
      .multiply_add = WEFT_OP(3, v.a * v.b + v.c),
      .whole_power = WEFT_OP(1, whole_power(v.a, static_cast<int>(v.alpha))),
      .widen = widen,
      .narrow = narrow,
      .random = random_values,
      .adam = adam_update,
      .lstm = lstm_row,
  };
}

}  // namespace weft::cpu

// Arithmetic, comparison, logic and creation.
#include "ops/rows.h"

namespace weft::test {
namespace {

TEST(Math, Unary) {
  expect_rows({
      {"[-2.5, -0.5, 0, 1.5]", OP(abs(a)), "[2.5, 0.5, 0, 1.5]"},
      {"[-2.5, -0.5, 0, 1.5]", OP(neg(a)), "[2.5, 0.5, 0, -1.5]"},
      {"[-2.5, -0.5, 0, 1.5]", OP(sign(a)), "[-1.0, -1, 0, 1]"},
      {"[-2.5, -0.5, 0, 1.5]", OP(square(a)), "[6.25, 0.25, 0, 2.25]"},
      {"[-2.5, -0.5, 0, 1.5]", OP(ceil(a)), "[-2.0, 0, 0, 2]"},
      {"[-2.5, -0.5, 0, 1.5]", OP(floor(a)), "[-3.0, -1, 0, 1]"},
      {"[-2.5, -0.5, 0, 1.5]", OP(round(a)), "[-2.0, 0, 0, 2]"},
      {"[-2.5, -0.5, 0, 1.5]", OP(reciprocal(a)), "[-0.4, -2, inf, 0.666667]"},
      {"[-2.5, -0.5, 0, 1.5]", OP(exp(a)), "[0.082085, 0.606531, 1, 4.48169]"},
      {"[-2.5, -0.5, 0, 1.5]", OP(expm1(a)), "[-0.917915, -0.393469, 0, 3.48169]"},
      {"[-2.5, -0.5, 0, 1.5]", OP(sin(a)), "[-0.598472, -0.479426, 0, 0.997495]"},
      {"[-2.5, -0.5, 0, 1.5]", OP(cos(a)), "[-0.801144, 0.877583, 1, 0.0707372]"},
      {"[-2.5, -0.5, 0, 1.5]", OP(tan(a)), "[0.747022, -0.546302, 0, 14.1014]"},
      {"[-2.5, -0.5, 0, 1.5]", OP(atan(a)), "[-1.19029, -0.463648, 0, 0.982794]"},
      {"[-2.5, -0.5, 0, 1.5]", OP(sinh(a)), "[-6.0502, -0.521095, 0, 2.12928]"},
      {"[-2.5, -0.5, 0, 1.5]", OP(cosh(a)), "[6.13229, 1.12763, 1, 2.35241]"},
      {"[-2.5, -0.5, 0, 1.5]", OP(tanh(a)), "[-0.986614, -0.462117, 0, 0.905148]"},
      {"[-2.5, -0.5, 0, 1.5]", OP(asinh(a)), "[-1.64723, -0.481212, 0, 1.19476]"},
      {"[-2.5, -0.5, 0, 1.5]", OP(erf(a)), "[-0.999593, -0.5205, 0, 0.966105]"},
      {"[-2.5, -0.5, 0, 1.5]", OP(step(a)), "[0.0, 0, 0, 1]"},
      {"[-2.0, 0, 0.5, 1, 2]", OP(sqrt(a)), "[nan, 0, 0.707107, 1, 1.41421]"},
      {"[-2.0, 0, 0.5, 1, 2]", OP(rsqrt(a)), "[nan, inf, 1.41421, 1, 0.707107]"},
      {"[-2.0, 0, 0.5, 1, 2]", OP(log(a)), "[nan, -inf, -0.693147, 0, 0.693147]"},
      {"[-2.0, 0, 0.5, 1, 2]", OP(log1p(a)), "[nan, 0, 0.405465, 0.693147, 1.09861]"},
      {"[-2.0, 0, 0.5, 1, 2]", OP(asin(a)), "[nan, 0, 0.523599, 1.5708, nan]"},
      {"[-2.0, 0, 0.5, 1, 2]", OP(acos(a)), "[nan, 1.5708, 1.0472, 0, nan]"},
      {"[-2.0, 0, 0.5, 1, 2]", OP(atanh(a)), "[nan, 0, 0.549306, inf, nan]"},
      {"[-2.0, 0, 0.5, 1, 2]", OP(acosh(a)), "[nan, nan, nan, 0, 1.31696]"},
      {"[-3, 0, 2]", OP(abs(a)), "[3, 0, 2]"},
      {"[-3, 0, 2]", OP(neg(a)), "[3, 0, -2]"},
      {"[-3, 0, 2]", OP(sign(a)), "[-1, 0, 1]"},
      {"[-3, 0, 2]", OP(square(a)), "[9, 0, 4]"},
      {"[-1.0, 0, 1]", OP(erfc(a)), "[1.8427, 1, 0.157299]"},
      {"[-3.0, 0.5, nan, 9]", OP(clip_by_value(a, -1, 2)), "[-1, 0.5, nan, 2]"},
      {"[-3, 1, 9]", OP(clip_by_value(a, -1, 2)), "[-1, 1, 2]"},
      {"[1.0]", OP(clip_by_value(a, 2, 1)), "!clip_by_value: min 2 must not be above max 1"},
      {"['a']", OP(exp(a)), "!exp: string tensors are not supported"},
  });
}

TEST(Math, Binary) {
  expect_rows({
      {"[[-7.0], [4]]; [2.0, -3]", OP(add(a, b)), "[[-5.0, -10], [6, 1]]"},
      {"[[-7.0], [4]]; [2.0, -3]", OP(sub(a, b)), "[[-9.0, -4], [2, 7]]"},
      {"[[-7.0], [4]]; [2.0, -3]", OP(mul(a, b)), "[[-14.0, 21], [8, -12]]"},
      {"[[-7.0], [4]]; [2.0, -3]", OP(div(a, b)), "[[-3.5, 2.33333], [2, -1.33333]]"},
      {"[[-7.0], [4]]; [2.0, -3]", OP(floor_div(a, b)), "[[-4.0, 2], [2, -2]]"},
      {"[[-7.0], [4]]; [2.0, -3]", OP(mod(a, b)), "[[1.0, -1], [0, -2]]"},
      {"[[-7.0], [4]]; [2.0, -3]", OP(pow(a, b)), "[[49, -0.00291545], [16, 0.015625]]"},
      {"[[-7.0], [4]]; [2.0, -3]", OP(maximum(a, b)), "[[2.0, -3], [4, 4]]"},
      {"[[-7.0], [4]]; [2.0, -3]", OP(minimum(a, b)), "[[-7.0, -7], [2, -3]]"},
      {"[[-7.0], [4]]; [2.0, -3]", OP(squared_difference(a, b)), "[[81.0, 16], [4, 49]]"},
      {"[[-7.0], [4]]; [2.0, -3]", OP(atan2(a, b)), "[[-1.2925, -1.97569], [1.10715, 2.2143]]"},
      {"[[-7.0], [4]]; [2.0, -3]", OP(div_no_nan(a, b)), "[[-3.5, 2.33333], [2, -1.33333]]"},
      {"[-7, 7]; [[2], [-3]]", OP(add(a, b)), "[[-5, 9], [-10, 4]]"},
      {"[-7, 7]; [[2], [-3]]", OP(mul(a, b)), "[[-14, 14], [21, -21]]"},
      {"[-7, 7]; [[2], [-3]]", OP(floor_div(a, b)), "[[-4, 3], [2, -3]]"},
      {"[-7, 7]; [[2], [-3]]", OP(mod(a, b)), "[[1, 1], [-1, -2]]"},
      {"[-7, 7]; [[2], [-3]]", OP(maximum(a, b)), "[[2, 7], [-3, 7]]"},
      {"[-7, 7]; 2", OP(a / b), "[-4, 3]"},
      {"[1, 2]; 0.5", OP(a + b, a * 2, a - 0.5), "[1.5, 2.5]; [2, 4]; [0.5, 1.5]"},
      {"[-7, 7]; 2", OP(truncate_div(a, b), truncate_mod(a, b), pow(a, b)), "[-3, 3]; [-1, 1]; [49, 49]"},
      {"[-7.5, 7]; 2.0", OP(truncate_div(a, b), truncate_mod(a, b)), "[-3.0, 3]; [-1.5, 1]"},
      {"[1.0, nan, inf]; 0.0", OP(div_no_nan(a, b), mul_no_nan(a, b)), "[0.0, 0, 0]; [0.0, 0, 0]"},
      {"[0.0, 2]; [0.0, 4]", OP(xlogy(a, b), xlog1py(a, b), xdivy(a, b)), "[0, 2.77259]; [0, 3.21888]; [0, 0.5]"},
      {"[1.0, nan]; [nan, 2]", OP(maximum(a, b), minimum(a, b)), "[nan, nan]; [nan, nan]"},
      {"[1, 2]; [3, 4]", OP(add_n({a, b, a})), "[5, 8]"},
      {"[1, 2]; [1, 2, 3]", OP(add(a, b)), "!add: shapes [2] and [3]"},
      {"[1]; ['a']", OP(add(a, b)), "!add: cannot mix int32 and string"},
  });
}

TEST(Math, CastsAndComplexNumbers) {
  expect_rows({
      {"[-1.7, 0, 2.9]", OP(cast(a, DType::Int32), cast(a, DType::Bool)), "[-1, 0, 2]; [true, false, true]"},
      {"[true, false]", OP(cast(a, DType::Float32), a + a), "[1.0, 0]; [2, 0]"},
      {"[3.0, 0]; [4.0, -1]", OP(abs(complex(a, b)), angle(complex(a, b)), conj(complex(a, b))),
       "[5.0, 1]; [0.927295, -1.5708]; [3.0, 0]; [-4.0, 1]"},
      {"[3.0, 0]; [4.0, -1]", OP(complex(a, b) * complex(b, a), complex(a, b) - a),
       "[0.0, 0]; [25.0, 1]; [0.0, 0]; [4.0, -1]"},
      {"[3.0]; [4.0]", OP(complex(a, b) / complex(b, a)), "[0.96]; [0.28]"},
  });
}

TEST(Logic, Values) {
  expect_rows({
      {"[1.0, 2, 3, nan]; 2", OP(equal(a, b)), "[false, true, false, false]"},
      {"[1.0, 2, 3, nan]; 2", OP(not_equal(a, b)), "[true, false, true, true]"},
      {"[1.0, 2, 3, nan]; 2", OP(less(a, b)), "[true, false, false, false]"},
      {"[1.0, 2, 3, nan]; 2", OP(less_equal(a, b)), "[true, true, false, false]"},
      {"[1.0, 2, 3, nan]; 2", OP(greater(a, b)), "[false, false, true, false]"},
      {"[1.0, 2, 3, nan]; 2", OP(greater_equal(a, b)), "[false, true, true, false]"},
      {"[1, -inf, nan]", OP(is_inf(a)), "[false, true, false]"},
      {"[1, -inf, nan]", OP(is_finite(a)), "[true, false, false]"},
      {"[1, -inf, nan]", OP(is_nan(a)), "[false, false, true]"},
      {"[true, false]; [[true], [false]]", OP(logical_and(a, b)), "[[true, false], [false, false]]"},
      {"[true, false]; [[true], [false]]", OP(logical_or(a, b)), "[[true, true], [true, false]]"},
      {"[true, false]; [[true], [false]]", OP(logical_xor(a, b)), "[[false, true], [true, false]]"},
      {"[true, false]", OP(logical_not(a)), "[false, true]"},
      {"['a', 'b']; 'b'", OP(a == b, a < b), "[false, true]; [true, false]"},
      {"[true, false]; [[1], [2]]; 9", OP(where(a, b, c)), "[[1, 9], [2, 9]]"},
      {"[true, false]; 'x'; ['a', 'b']", OP(where(a, b, c)), "['x', 'b']"},
      {"[12, -1]; 10", OP(bitwise_and(a, b), bitwise_or(a, b), bitwise_xor(a, b), bitwise_not(a)),
       "[8, 10]; [14, -1]; [6, -11]; [-13, 0]"},
      {"[12, -8]; [2, 40]", OP(left_shift(a, b), right_shift(a, b)), "[48, 0]; [3, -1]"},
      {"[1]", OP(logical_not(a)), "!logical_not"},
  });
}

TEST(Creation, Values) {
  expect_rows({
      {"", OP(zeros({1, 2}), ones({2}, DType::Int32), fill({2}, 2.5), scalar(1, DType::Bool)),
       "[[0.0, 0]]; [1, 1]; [2.5, 2.5]; true"},
      {"[5, 6]", OP(zeros_like(a), ones_like(a), diag(a)), "[0, 0]; [1, 1]; [[5, 0], [0, 6]]"},
      {"", OP(range(0, 1, 0.3), range(3, 0), range(0, 5, -1), linspace(1, 2, 3)),
       "[0, 0.3, 0.6, 0.9]; [3.0, 2, 1]; []; [1, 1.5, 2]"},
      {"", OP(eye(2, 3), eye(1, {}, {2})), "[[1.0, 0, 0], [0, 1, 0]]; [1.0, 1]@2x1x1"},
      {"[1, -1, 2]", OP(one_hot(a, 2), one_hot(a, 2, {.on_value = 5, .off_value = 3})),
       "[[0, 1], [0, 0], [0, 0]]; [[3, 5], [3, 3], [3, 3]]"},
      {"[1, 2]; [3, 4, 5]", OP(meshgrid({a, b})), "[[1, 2], [1, 2], [1, 2]]; [[3, 3], [4, 4], [5, 5]]"},
      {"", OP(range(0, 1, 0)), "!range: step must not be 0"},
      {"", OP(zeros({-1})), "!zeros: shape [-1] has a negative size"},
      {"", OP(zeros({1 << 30, 1 << 30})), "!limit"},
  });
}

}  // namespace
}  // namespace weft::test

// The name of every rewrite and back-end optimisation that `WEFT_DISABLE_RULES` can switch off.
#pragma once

#include <algorithm>
#include <string_view>

namespace weft {

inline constexpr std::string_view kRuleNames[] = {
    // plan
    "fold_constants", "fuse", "fuse_attention",
    // plan/rules/activations.cpp
    "drop_neutral_operand", "square_from_power", "clamp_from_bound", "merge_clamps", "leaky_relu_from_max",
    "prelu_from_pieces", "gated_activation", "merge_activation_scales",
    // plan/rules/casts.cpp
    "merge_casts", "sink_widening",
    // plan/rules/concatenation.cpp
    "flatten_concat", "stack_as_concat", "slice_concat_part", "activate_concat_parts", "crop_concat_parts",
    "crop_before_pad",
    // plan/rules/dilation.cpp
    "dilation_from_blocks", "fold_crop",
    // plan/rules/layout.cpp
    "drop_identity", "merge_reshapes", "drop_operand_broadcast", "sequence_as_image", "fold_pad", "whole_image_average",
    // plan/rules/normalization.cpp
    "normalize_from_pieces", "rms_from_pieces",
    // plan/rules/products.cpp
    "fold_batch_norm", "lift_channel_op_over_reshape", "lift_channel_op_over_resampling", "fold_input_scale",
    // plan/rules/quantization.cpp
    "integer_sums_as_floats", "multiply_quantized", "gather_quantized",
    // plan/rules/rotation.cpp
    "rotate_from_pieces",
    // plan/rules/resampling.cpp
    "convolve_before_resampling", "convolve_without_upsampling",
    // plan/rules/training.cpp
    "mask_before_pool_gradient", "sum_before_pool_gradient",
    // plan/rules/transposes.cpp
    "merge_transposes", "transpose_as_reshape", "fold_transpose_into_matmul", "swap_product_operands",
    "transpose_before_pad", "sink_transpose",
    // engine
    "append_in_place", "donate_inputs", "roll_loops", "split_stages",
    // backend/cpu
    "adam_kernel", "concat_in_place", "dot_instruction", "lstm_kernel", "merge_products", "narrow_product",
    "overwrite_operands", "separable_chain", "share_packing", "slice_as_view", "subpixel_convolution", "winograd",
    "winograd_taps",
    // backend/cuda
    "batch_elementwise", "cublas", "cuda_graph", "cudnn", "elide_copies", "fuse_recurrences", "fuse_reduction_inputs",
    "fuse_rows", "size_arguments", "fuse_column_sums", "keep_pool_positions", "order_for_memory", "simplify_moments",
    "store_bf16", "unfold_channels"};

constexpr bool is_rule_name(std::string_view name) {
  return std::find(std::begin(kRuleNames), std::end(kRuleNames), name) != std::end(kRuleNames);
}

/// A name from the table. Any other does not compile.
struct RuleName {
  consteval RuleName(const char* name) : text(name) {
    if (!is_rule_name(name)) throw "kRuleNames lacks this name";
  }
  operator std::string_view() const { return text; }

  /// Not a base class, for which Clang 14 cannot compile that constructor.
  std::string_view text;
};

}  // namespace weft

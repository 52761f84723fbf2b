#include "converter/tokens.h"

#include "converter/lowering.h"
#include "converter/text_ops.h"
#include "converter/tfjs_ops.h"
#include "engine/record.h"
#include "layers/kinds/preprocessing/categories.h"
#include "weft/ops.h"

namespace weft::converter {
namespace {

using layer_impl::TextRule;
using layer_impl::Token;
using layer_impl::TokenFunction;
using layer_impl::TokenRule;
using Bounds = std::pair<std::int64_t, std::int64_t>;

/// A node that gives int32 positions from 0 to `highest`.
Tensor record_positions(const Tensor& x, const Shape& shape, std::int64_t highest, TfjsOnlyOp::Emit emit) {
  const auto kernel = std::make_shared<const HostKernel>(HostKernel{"Tokens", TfjsOnlyOp{std::move(emit), highest}});
  return record({Prim::Host, {shape, DType::Int32}, HostAttrs{kernel}}, {x});
}

std::int64_t highest_position(const TokenRule& rule) {
  return rule.first_bucket + rule.buckets + std::ssize(rule.listed);
}

/// Fails only when the trace is lowered. An error during tracing would be taken to mean that the model refuses these
/// sizes, and other sizes would be tried.
Tensor record_refusal(const Tensor& x, const Shape& shape, const char* reason) {
  return record_positions(x, shape, 0, [reason](Builder&, const Value&, const Sizes&) -> Value { fail("{}", reason); });
}

StringTable string_table(const TokenFunction& function, const TokenRule& rule) {
  StringTable table{.first_bucket = rule.first_bucket, .buckets = rule.buckets};
  for (const Json& key : rule.listed) {
    const Token token{&table.keys.emplace_back(key.is_string() ? key.as_string() : key.dump())};
    table.positions.push_back(function({&token, 1}));
  }
  return table;
}

Tensor record_lookup(const Tensor& x, const StringTable& table, std::int64_t highest) {
  return record_positions(x, x.shape(), highest, [table](Builder& graph, const Value& keys, const Sizes& shape) {
    const Value flat = reshape(graph, keys, {product(shape)});
    return reshape(graph, look_up(graph, flat.dtype == DType::String ? flat : as_strings(graph, flat), table), shape);
  });
}

/// A search among the sorted keys, which unlike a table needs no `predictAsync`.
Tensor map_integers(const Tensor& given, const TokenFunction& function, const TokenRule& rule) {
  const Tensor x = cast(given, DType::Int32);
  const Tensor otherwise =
      rule.buckets <= 1 ? Tensor(rule.buckets == 1 ? rule.first_bucket : -1)
      : rule.hash == TokenRule::Hash::Remainder
          ? mod(x, rule.buckets) + rule.first_bucket
          : record_lookup(x, {.first_bucket = rule.first_bucket, .buckets = rule.buckets}, highest_position(rule));
  std::vector<std::int32_t> keys, positions;
  for (const Json& key : rule.listed) {
    if (key.as_int() >= INT32_MIN && key.as_int() <= INT32_MAX) keys.push_back(static_cast<std::int32_t>(key.as_int()));
  }
  if (keys.empty()) return x * 0 + otherwise;
  std::sort(keys.begin(), keys.end());
  for (const std::int32_t key : keys) {
    const Token token{nullptr, key};
    positions.push_back(function({&token, 1}));
  }
  const Tensor sorted = tensor(keys), flat = reshape(x, {-1});
  const Tensor places = reshape(minimum(lower_bound(sorted, flat), std::ssize(keys) - 1), x.shape());
  return where(equal(gather(sorted, places), x), gather(tensor(positions), places), otherwise);
}

/// The least and the largest value that a traced integer can have, where its last few ops tell.
std::optional<Bounds> bounds_of(const Tensor& x, int depth = 0) {
  constexpr int kDeepest = 12;
  const Node& node = Node::of(x);
  if (x.dtype() == DType::Bool) return Bounds(0, 1);
  if (!is_integer(x.dtype()) || x.size() == 0 || depth > kDeepest) return std::nullopt;
  if (!is_traced(x)) {
    const Tensor wide = cast(x, DType::Int64);
    return Bounds(min(wide).item<std::int64_t>(), max(wide).item<std::int64_t>());
  }
  if (const TfjsOnlyOp* op = tfjs_only_op(node)) return Bounds(0, op->highest);
  const auto of = [&](int input) { return bounds_of(node.inputs[input], depth + 1); };
  if (node.is(Prim::Cast) || node.is(Prim::Reshape) || node.is(PrimKind::View)) return of(0);
  if (node.is(BinaryOp::Mod))
    return of(1) && of(1)->first > 0 ? std::optional(Bounds(0, of(1)->second - 1)) : std::nullopt;
  if (node.is(Prim::Gather) || node.is(ReduceOp::Sum)) {
    const std::optional<Bounds> a = of(0);
    const std::int64_t count = node.is(Prim::Gather) ? 1 : node.inputs[0].size() / x.size();
    return a ? std::optional(Bounds(std::min<std::int64_t>(a->first * count, 0), a->second * count)) : std::nullopt;
  }
  if (!node.is(Prim::Select) && !node.is(BinaryOp::Add) && !node.is(BinaryOp::Sub)) return std::nullopt;
  const int first = node.is(Prim::Select) ? 1 : 0;
  const std::optional<Bounds> a = of(first), b = of(first + 1);
  if (!a || !b) return std::nullopt;
  return node.is(Prim::Select)    ? Bounds(std::min(a->first, b->first), std::max(a->second, b->second))
         : node.is(BinaryOp::Add) ? Bounds(a->first + b->first, a->second + b->second)
                                  : Bounds(a->first - b->second, a->second - b->first);
}

/// The function's result for each combination of values, if there are few enough.
Tensor tabulated(const Tensors& inputs, const TokenFunction& function) {
  constexpr std::int64_t kMostEntries = 1 << 20;
  std::vector<Bounds> bounds;
  std::int64_t entries = 1;
  Tensor place = 0;
  for (const Tensor& input : inputs) {
    const std::optional<Bounds> range = bounds_of(input);
    if (!range || range->second - range->first >= kMostEntries / entries) return {};
    const std::int64_t count = range->second - range->first + 1;
    bounds.push_back(*range);
    entries *= count;
    place = place * count + (cast(input, DType::Int32) - range->first);
  }
  std::vector<std::int32_t> table(entries);
  std::vector<Token> tokens(inputs.size());
  for (std::int64_t entry = 0; entry < entries; ++entry) {
    std::int64_t rest = entry;
    for (std::size_t i = inputs.size(); i-- > 0;) {
      const std::int64_t count = bounds[i].second - bounds[i].first + 1;
      tokens[i].integer = bounds[i].first + rest % count;
      rest /= count;
    }
    table[entry] = function(tokens);
  }
  return gather(tensor(table), place);
}

}  // namespace

Tensor TokenRecorder::map(const Tensors& inputs, const TokenFunction& function, const TokenRule& rule) {
  if (rule.hash == TokenRule::Hash::Other && rule.listed.empty()) {
    if (Tensor found = tabulated(inputs, function); found.defined()) return found;
  }
  if (rule.hash == TokenRule::Hash::Other && rule.buckets != 1) {
    return record_refusal(inputs[0], inputs[0].shape(),
                          inputs.size() > 1 ? "TF.js can cross only features with few values, such as those of a lookup"
                                            : "TF.js has no salted hash");
  }
  if (inputs[0].dtype() != DType::String) return map_integers(inputs[0], function, rule);
  return record_lookup(inputs[0], string_table(function, rule), highest_position(rule));
}

Tensor TokenRecorder::tokenize(const Tensor& texts, const TextRule& text, const TokenFunction& function,
                               const TokenRule& rule) {
  const std::int64_t samples = texts.dim(0);
  std::int64_t length = text.length;
  const bool is_open = length == 0 && text.split != TextRule::Split::None;
  if (is_open) {
    // A made-up length, which differs between the traces and follows from no other size. Where tokens are counted,
    // a long one makes the layer count them in a way that suits any length.
    ++open_lengths_;
    length = (text.padding == 0 ? 40 : 5000) + samples * samples * (6 + open_lengths_) % 53;
  } else if (length == 0) {
    for (const std::int64_t width : text.ngram_widths) length += std::max<std::int64_t>(texts.dim(1) - width + 1, 0);
  }
  return record_positions(
      texts, {samples, length}, highest_position(rule),
      [text, is_open, table = string_table(function, rule)](Builder& graph, const Value& x, const Sizes& shape) {
        if (text.split == TextRule::Split::Character) fail("TF.js cannot split text into characters");
        if (is_open && shape[1].is_fixed()) fail("text of any length needs a free batch size");
        return token_rows(graph, x, text, table, shape);
      });
}

}  // namespace weft::converter

#include "weft/ops/linalg.h"

#include <cctype>
#include <map>

#include "ops/arguments.h"
#include "ops/primitives.h"
#include "weft/ops/math.h"
#include "weft/ops/reduce.h"
#include "weft/ops/shape.h"

namespace weft {
namespace {

constexpr Check kEinsum{"einsum"};

/// A label is a letter's code. The axes under "..." are -1 for the last, -2 for the one before, and so on.
struct Term {
  Tensor value;
  Ints labels;

  int axis_of(std::int64_t label) const {
    return static_cast<int>(std::find(labels.begin(), labels.end(), label) - labels.begin());
  }
  Shape sizes_of(const Ints& wanted) const {
    Shape sizes;
    for (const std::int64_t label : wanted) sizes.push_back(labels.contains(label) ? value.dim(axis_of(label)) : 1);
    return sizes;
  }
  /// With an axis for each of `order`, of size 1 where the term lacks the label.
  Tensor arranged(const Ints& order) const {
    Ints permutation;
    for (const std::int64_t label : order)
      if (labels.contains(label)) permutation.push_back(axis_of(label));
    return prim::reshape(prim::transpose(value, permutation), sizes_of(order));
  }
};

Ints joined(const Ints& a, const Ints& b) { return Shape(a).append(b); }

Ints parse_labels(std::string_view text, int ellipsis_axes) {
  Ints labels;
  const std::size_t ellipsis = text.find("...");
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (i == ellipsis) {
      for (int axis = -ellipsis_axes; axis < 0; ++axis) labels.push_back(axis);
      i += 2;
    } else {
      kEinsum(std::isalpha(static_cast<unsigned char>(text[i])) != 0, "'{}' may hold only letters and one '...'", text);
      labels.push_back(static_cast<unsigned char>(text[i]));
    }
  }
  return labels;
}

std::vector<Term> parse_terms(std::string_view text, const Tensors& operands) {
  const std::size_t count = std::count(text.begin(), text.end(), ',') + 1;
  kEinsum(count == operands.size(), "'{}' names {} operands, got {}", text, count, operands.size());
  std::vector<Term> terms;
  for (const Tensor& operand : operands) {
    const std::string_view part = text.substr(0, text.find(','));
    text.remove_prefix(std::min(part.size() + 1, text.size()));
    const Ints labels = parse_labels(part, std::max(0, operand.rank() + 3 - static_cast<int>(part.size())));
    kEinsum(labels.size() == operand.rank(), "'{}' does not match shape {}", part, operand.shape());
    terms.push_back({operand, labels});
  }
  return terms;
}

struct LabelUse {
  std::int64_t size = 1;
  int count = 0;
};

std::map<std::int64_t, LabelUse> survey_labels(const std::vector<Term>& terms) {
  std::map<std::int64_t, LabelUse> uses;
  for (const Term& term : terms) {
    for (int axis = 0; axis < term.value.rank(); ++axis) {
      const std::int64_t label = term.labels[axis], size = term.value.dim(axis);
      LabelUse& use = uses[label];
      kEinsum(size == use.size || size == 1 || use.size == 1, "label '{}' has both size {} and size {}",
              label < 0 ? '.' : static_cast<char>(label), use.size, size);
      use = {size == 1 ? use.size : size, use.count + 1};
    }
  }
  return uses;
}

Ints output_labels(std::string_view equation, const std::map<std::int64_t, LabelUse>& uses) {
  Ints labels;
  const std::size_t arrow = equation.find("->");
  if (arrow == std::string_view::npos) {
    for (const auto& [label, use] : uses)
      if (label < 0 || use.count == 1) labels.push_back(label);
    return labels;
  }
  const auto ellipsis_axes = static_cast<int>(std::distance(uses.begin(), uses.lower_bound(0)));
  labels = parse_labels(equation.substr(arrow + 2), ellipsis_axes);
  for (const std::int64_t label : labels)
    kEinsum(uses.contains(label) && std::count(labels.begin(), labels.end(), label) == 1,
            "output label '{}' must be in an input, and in the output once", static_cast<char>(label));
  return labels;
}

/// Leaves each label once, by taking diagonals, and drops axes of size 1, so that those broadcast.
Term simplified(Term term) {
  for (int axis = term.value.rank() - 1; axis >= 0; --axis) {
    const int first = term.axis_of(term.labels[axis]);
    kEinsum(term.value.dim(first) == term.value.dim(axis), "a label is repeated on axes {} and {} of {}, which differ",
            first, axis, term.value.shape());
    if (first != axis) {
      const Tensor matrices = move_axis(move_axis(term.value, axis, -1), first, -2);
      term.value = move_axis(linalg::matrix_diag_part(matrices), -1, first);
    } else if (term.value.dim(axis) == 1) {
      term.value = squeeze(term.value, axis);
    } else {
      continue;
    }
    term.labels.erase(axis);
  }
  return term;
}

Term summed_to_labels(const Term& term, const Ints& needed) {
  Ints axes, kept;
  for (const std::int64_t label : term.labels) {
    if (needed.contains(label)) {
      kept.push_back(label);
    } else {
      axes.push_back(term.axis_of(label));
    }
  }
  return {axes.empty() ? term.value : sum(term.value, axes), kept};
}

struct MatrixView {
  Tensor value;
  bool transposed;
};

/// The term as [batch..., rows, columns], or as the transpose of that where this moves fewer of its inner axes.
MatrixView as_matrices(const Term& term, const Ints& batch, const Ints& rows, const Ints& columns) {
  const bool transposed = !columns.empty() && rows.contains(term.labels.back());
  const Ints &first = transposed ? columns : rows, &second = transposed ? rows : columns;
  const Shape shape = term.sizes_of(batch).append({term.sizes_of(first).elements(), term.sizes_of(second).elements()});
  return {prim::reshape(term.arranged(joined(joined(batch, first), second)), shape), transposed};
}

/// The product, summed over the labels that are not `needed`.
Term contract(const Term& left, const Term& right, const Ints& needed) {
  const Term a = summed_to_labels(left, joined(needed, right.labels));
  const Term b = summed_to_labels(right, joined(needed, a.labels));
  Ints batch, rows, inner, columns;
  for (const std::int64_t label : a.labels)
    (!b.labels.contains(label) ? rows : needed.contains(label) ? batch : inner).push_back(label);
  for (const std::int64_t label : b.labels)
    if (!a.labels.contains(label)) columns.push_back(label);
  if (inner.empty()) {
    const Ints labels = joined(a.labels, columns);
    return {a.arranged(labels) * b.arranged(labels), labels};
  }
  const MatrixView x = as_matrices(a, batch, rows, inner), y = as_matrices(b, batch, inner, columns);
  const Tensor product = matmul(x.value, y.value, x.transposed, y.transposed);
  const Ints leading = joined(batch, rows);
  return {prim::reshape(product, a.sizes_of(leading).append(b.sizes_of(columns))), joined(leading, columns)};
}

}  // namespace

Tensor einsum(std::string_view equation, const Tensors& operands) {
  std::string text(equation);
  std::erase_if(text, [](unsigned char c) { return std::isspace(c) != 0; });
  const std::vector<Term> terms = parse_terms(std::string_view(text).substr(0, text.find("->")), operands);
  auto uses = survey_labels(terms);
  const Ints output = output_labels(text, uses);

  Term result;
  for (const Term& term : terms) {
    for (const std::int64_t label : term.labels) --uses[label].count;
    Ints needed = output;
    for (const auto& [label, use] : uses)
      if (use.count > 0) needed.push_back(label);
    result = result.value.defined() ? contract(result, simplified(term), needed) : simplified(term);
  }
  return summed_to_labels(result, output).arranged(output);
}

}  // namespace weft

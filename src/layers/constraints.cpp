// Regularizers and constraints.
#include "layers/layer_state.h"
#include "weft/ops/math.h"
#include "weft/ops/nn.h"
#include "weft/ops/reduce.h"

namespace weft {

namespace {

Tensor constrained(const Tensor& weight, const std::string& name, const ConfigReader& options) {
  const std::string key = layer_impl::name_key(name);
  if (key == "nonneg") return relu(weight);
  const Tensor norms = euclidean_norm(weight, options.is_none("axis") ? Ints() : options.get_ints("axis", 0), true);
  const Tensor divisor = norms + 1e-7F;
  if (key == "unitnorm") return weight / divisor;
  if (key == "maxnorm") return weight * (minimum(norms, options.get_number("max_value", 2)) / divisor);
  layer_impl::require(key == "minmaxnorm", "there is no constraint named {}", name);
  const double rate = options.get_number("rate", 1);
  const Tensor clipped = clip_by_value(norms, options.get_number("min_value", 0), options.get_number("max_value", 1));
  return weight * ((clipped * rate + norms * (1 - rate)) / divisor);
}

}  // namespace

Regularizer layer_impl::parse_regularizer(const Json& config) {
  if (config.is_null()) return {};
  const std::string& name = config.is_string() ? config.as_string() : config.get_string("class_name");
  const std::string key = name_key(name);
  require(key == "l1l2" || key == "l1" || key == "l2", "there is no regularizer named {}", name);
  const ConfigReader options(config["config"], name);
  const auto factor = [&](const char* term) {
    return key.find(term) == key.npos ? 0.0F : static_cast<float>(options.get_number(term, 0.01));
  };
  const Regularizer regularizer{factor("l1"), factor("l2")};
  options.finish();
  return regularizer;
}

Tensor Regularizer::operator()(const Tensor& x) const {
  if (l1 == 0) return l2 == 0 ? Tensor(0.0F) : sum(square(x)) * l2;
  const Tensor penalty = sum(abs(x)) * l1;
  return l2 == 0 ? penalty : penalty + sum(square(x)) * l2;
}

Tensor Constraint::operator()(const Tensor& weight) const {
  if (!defined()) return weight;
  const std::string& name = config.is_string() ? config.as_string() : config.get_string("class_name");
  const ConfigReader options(config["config"], name);
  Tensor result = constrained(weight, name, options);
  options.finish();
  return result;
}

namespace constraints {
namespace {

Constraint norm_constraint(std::string_view class_name, Json::Object options, const Ints& axes) {
  options.emplace_back("axis", axes.size() == 1 ? Json(axes[0]) : Json::ints(axes));
  return {layer_impl::class_json(class_name, Json::object(std::move(options)))};
}

}  // namespace

Constraint max_norm(float max, const Ints& axes) { return norm_constraint("MaxNorm", {{"max_value", max}}, axes); }

Constraint min_max_norm(float min, float max, float rate, const Ints& axes) {
  return norm_constraint("MinMaxNorm", {{"min_value", min}, {"max_value", max}, {"rate", rate}}, axes);
}

Constraint unit_norm(const Ints& axes) { return norm_constraint("UnitNorm", {}, axes); }
Constraint non_neg() { return {layer_impl::class_json("NonNeg")}; }

}  // namespace constraints
}  // namespace weft

// The optimizers that TF.js lacks, with Keras's arithmetic and the names of its options.
#include "train/names.h"
#include "train/rule_settings.h"
#include "weft/ops/linalg.h"
#include "weft/ops/logic.h"
#include "weft/ops/reduce.h"

namespace weft::train {
namespace {

Tensor root_mean_square(const Tensor& x) { return sqrt(mean(square(x))); }

/// Brings all singular values near 1, by the Newton-Schulz iteration `a x + (b G + c G G) x`, where G = x x'.
Tensor orthogonalize(const Tensor& matrix, double a, double b, double c, std::int64_t steps) {
  const bool tall = matrix.dim(0) > matrix.dim(1);
  Tensor x = matrix / (euclidean_norm(matrix) + 1e-7f);
  for (std::int64_t i = 0; i < steps; ++i) {
    const Tensor gram = matmul(x, x, tall, !tall), factor = gram * b + matmul(gram, gram) * c;
    x = x * a + (tall ? matmul(x, factor) : matmul(factor, x));
  }
  return x;
}

}  // namespace

// Keras also keeps the means of the rows and the columns. They follow from their product, which is the one slot here.
void define_adafactor(UpdateRule& rule, const RuleSettings& settings) {
  const double power = settings.reader().get_number("beta_2_decay", -0.8);
  const double least_square = settings.number("epsilon_1", 1e-30), least_size = settings.number("epsilon_2", 1e-3);
  const double threshold = settings.number("clip_threshold", 1);
  settings.reader().ignore("relative_step");  // Keras bounds the rate with or without it.
  rule.slots = {{"v"}};
  rule.begin_step = [=](const Tensor& rate, const Tensor& step) -> Update {
    const Tensor fresh = pow(step + 1.0f, power), bounded_rate = minimum(rate, rsqrt(step + 1.0f));
    return [=](const Tensor& gradient, Tensors& slots, const NamedTensor& weight) {
      slots[0] = slots[0] * (1.0f - fresh) + (square(gradient) + least_square) * fresh;
      if (gradient.rank() > 1) {
        const Tensor rows = mean(slots[0], -1, true);
        slots[0] = div_no_nan(rows, mean(rows, -2, true)) * mean(slots[0], -2, true);
      }
      const Tensor direction = div_no_nan(gradient, sqrt(slots[0]));
      return direction * (maximum(root_mean_square(weight.value), least_size) * bounded_rate /
                          maximum(root_mean_square(direction) / threshold, 1.0f));
    };
  };
}

void define_ftrl(UpdateRule& rule, const RuleSettings& settings) {
  const double power = -settings.reader().get_number("learning_rate_power", -0.5);
  Check{rule.class_name}(power >= 0, "learning_rate_power must not be positive, got {}", -power);
  const double l1 = settings.number("l1_regularization_strength", 0);
  const double l2 = settings.number("l2_regularization_strength", 0);
  const double shrinkage = settings.number("l2_shrinkage_regularization_strength", 0);
  const double beta = settings.number("beta", 0);
  rule.slots = {{"accumulator", static_cast<float>(settings.number("initialAccumulatorValue", 0.1))}, {"linear"}};
  const auto raised = [power](const Tensor& x) { return power == 0.5 ? sqrt(x) : pow(x, power); };
  rule.begin_step = [=](const Tensor& rate, const Tensor&) -> Update {
    return [=](const Tensor& gradient, Tensors& slots, const NamedTensor& weight) {
      const Tensor before = raised(slots[0]), after = raised(slots[0] += square(gradient));
      slots[1] += gradient + weight.value * (2 * shrinkage - (after - before) / rate);
      return weight.value - (clip_by_value(slots[1], -l1, l1) - slots[1]) / ((after + beta) / rate + 2 * l2);
    };
  };
}

void define_lamb(UpdateRule& rule, const RuleSettings& settings) {
  const double beta1 = settings.fraction("beta1", 0.9), beta2 = settings.fraction("beta2", 0.999);
  rule.slots = {{"m"}, {"v"}};
  rule.begin_step = [=, epsilon = settings.epsilon()](const Tensor& rate, const Tensor& step) -> Update {
    const Tensor first = bias_correction(beta1, step), second = bias_correction(beta2, step);
    return [=](const Tensor& gradient, Tensors& slots, const NamedTensor& weight) {
      slots[0] = blend(slots[0], gradient, beta1);
      slots[1] = blend(slots[1], square(gradient), beta2);
      const Tensor direction = slots[0] / first / (sqrt(slots[1] / second) + epsilon);
      const Tensor size = euclidean_norm(weight.value), length = euclidean_norm(direction);
      return direction * (where(minimum(size, length) > 0.0f, size / length, 1.0f) * rate);
    };
  };
}

void define_lion(UpdateRule& rule, const RuleSettings& settings) {
  const double beta1 = settings.number("beta1", 0.9), beta2 = settings.number("beta2", 0.99);
  rule.slots = {{"m"}};
  rule.begin_step = [=](const Tensor& rate, const Tensor&) -> Update {
    return [=](const Tensor& gradient, Tensors& slots, const NamedTensor&) {
      Tensor change = sign(blend(slots[0], gradient, beta1)) * rate;
      slots[0] = blend(slots[0], gradient, beta2);
      return change;
    };
  };
}

bool muon_uses_adam(const Json& config, const NamedTensor& weight) {
  if (weight.value.rank() != 2) return true;
  if (config.get_bool("exclude_embeddings", true) && lookup_key(weight.name).find("embedding") != std::string::npos)
    return true;
  const Json::Array& excluded = config["exclude_layers"].items();
  return std::any_of(excluded.begin(), excluded.end(),
                     [&](const Json& word) { return weight.name.find(word.as_string()) != std::string::npos; });
}

void define_muon(UpdateRule& rule, const RuleSettings& settings) {
  const ConfigReader& reader = settings.reader();
  for (const Json& word : reader["exclude_layers"].items()) {
    if (word.as_string().find_first_of(".*+?^$|()[]{}\\") != std::string::npos)
      refuse_option("a regular expression in exclude_layers", word);
  }
  reader.ignore("exclude_embeddings");
  const double beta1 = settings.fraction("adam_beta_1", 0.9), beta2 = settings.fraction("adam_beta_2", 0.999);
  const double epsilon = settings.epsilon(), adam_ratio = settings.number("adam_lr_ratio", 1);
  const double decay = settings.number("weightDecay", 0.004), adam_decay = settings.number("adam_weight_decay", 0.004);
  const double momentum = settings.number("momentum", 0.95), rms_rate = settings.number("rms_rate", 0.2);
  const double a = reader.get_number("muon_a", 3.4445), b = reader.get_number("muon_b", -4.775),
               c = reader.get_number("muon_c", 2.0315);
  const std::int64_t iterations = reader.get_int("ns_steps", 5);
  Check{rule.class_name}(iterations >= 0 && iterations <= 1000, "ns_steps must be from 0 to 1000, got {}", iterations);
  const bool nesterov = reader.get_bool("useNesterov", true);
  rule.weight_decay = 0;  // It differs from weight to weight.
  rule.slots = {{"m"}, {"v"}};
  rule.begin_step = [=, config = rule.config](const Tensor& rate, const Tensor& step) -> Update {
    const Tensor adam_rate = rate * adam_ratio * sqrt(bias_correction(beta2, step)) / bias_correction(beta1, step);
    return [=](const Tensor& gradient, Tensors& slots, const NamedTensor& weight) {
      if (muon_uses_adam(config, weight)) {
        slots[0] = blend(slots[0], gradient, beta1);
        slots[1] = blend(slots[1], square(gradient), beta2);
        return slots[0] * adam_rate / (sqrt(slots[1]) + epsilon) + weight.value * (rate * adam_decay);
      }
      slots[0] = slots[0] * momentum + gradient;
      const Tensor direction = orthogonalize(nesterov ? gradient + slots[0] * momentum : slots[0], a, b, c, iterations);
      const double scale = rms_rate == 0 ? 1 : rms_rate * std::sqrt(std::max(gradient.dim(0), gradient.dim(1)));
      return (direction * scale + weight.value * decay) * rate;
    };
  };
}

// On TensorFlow, Keras takes the weight for the running mean of the iterates, so beta_1 has no effect.
void define_schedule_free(UpdateRule& rule, const RuleSettings& settings) {
  settings.fraction("beta1", 0.9);
  const double beta2 = settings.fraction("beta2", 0.999), epsilon = settings.number("epsilon", 1e-8);
  const double warmup = settings.number("warmup_steps", 0);
  rule.slots = {{.suffix = "z", .starts_as_weight = true}, {"v"}};
  rule.begin_step = [=](const Tensor& rate, const Tensor& step) -> Update {
    const Tensor warm_rate = warmup > 0 ? rate * minimum((step + 1.0f) / warmup, 1.0f) : rate;
    const Tensor correction = bias_correction(beta2, step);
    return [=](const Tensor& gradient, Tensors& slots, const NamedTensor& weight) {
      slots[1] = blend(slots[1], square(gradient), beta2);
      slots[0] -= gradient * warm_rate / (sqrt(slots[1] / correction) + epsilon);
      return (weight.value - slots[0]) / (step + 1.0f);
    };
  };
}

}  // namespace weft::train

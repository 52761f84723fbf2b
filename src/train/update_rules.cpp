#include "train/update_rules.h"

#include <algorithm>
#include <cmath>

#include "core/text.h"
#include "train/names.h"
#include "train/rule_settings.h"
#include "weft/ops/creation.h"
#include "weft/ops/logic.h"
#include "weft/ops/math.h"
#include "weft/ops/reduce.h"

namespace weft::train {
namespace {

/// `sqrt(x + epsilon)`, or with epsilon outside the root, as in some of Keras 2's legacy optimizers.
Tensor safe_root(const Tensor& x, double epsilon, bool outside) {
  return outside ? sqrt(x) + epsilon : sqrt(x + epsilon);
}

void define_sgd(UpdateRule& rule, const RuleSettings& settings) {
  settings.reader().ignore_at("momentum", 0);
  settings.reader().ignore("useNesterov");
  rule.begin_step = [](const Tensor& rate, const Tensor&) -> Update {
    return [rate](const Tensor& gradient, Tensors&, const NamedTensor&) { return gradient * rate; };
  };
}

void define_momentum(UpdateRule& rule, const RuleSettings& settings) {
  const double momentum = settings.number("momentum", 0.9);
  const bool nesterov = settings.flag("useNesterov");
  // Keras scales a gradient by the rate of its own step, and TF.js the whole velocity by the present one.
  const bool rate_first = settings.flag("asKeras");
  rule.slots = {{"momentum"}};
  rule.begin_step = [=](const Tensor& rate, const Tensor&) -> Update {
    return [=](const Tensor& gradient, Tensors& slots, const NamedTensor&) {
      const Tensor push = rate_first ? gradient * rate : gradient;
      slots[0] = slots[0] * momentum + push;
      Tensor velocity = nesterov ? slots[0] * momentum + push : slots[0];
      return rate_first ? velocity : velocity * rate;
    };
  };
}

void define_adagrad(UpdateRule& rule, const RuleSettings& settings) {
  rule.slots = {{"accumulator", static_cast<float>(settings.number("initialAccumulatorValue", 0.1))}};
  const bool outside = settings.flag("epsilonOutsideRoot");
  rule.begin_step = [outside, epsilon = settings.epsilon()](const Tensor& rate, const Tensor&) -> Update {
    return [=](const Tensor& gradient, Tensors& slots, const NamedTensor&) {
      slots[0] += square(gradient);
      return gradient * rate / safe_root(slots[0], epsilon, outside);
    };
  };
}

void define_adadelta(UpdateRule& rule, const RuleSettings& settings) {
  const double rho = settings.fraction("rho", 0.95);
  rule.slots = {{"accum_grad"}, {"accum_var"}};
  rule.begin_step = [rho, epsilon = settings.epsilon()](const Tensor& rate, const Tensor&) -> Update {
    return [=](const Tensor& gradient, Tensors& slots, const NamedTensor&) {
      slots[0] = blend(slots[0], square(gradient), rho);
      const Tensor change = gradient * sqrt((slots[1] + epsilon) / (slots[0] + epsilon));
      slots[1] = blend(slots[1], square(change), rho);
      return change * rate;
    };
  };
}

void define_rmsprop(UpdateRule& rule, const RuleSettings& settings) {
  const double decay = settings.fraction("decay", 0.9);
  const double momentum = settings.number("momentum", 0);
  const double epsilon = settings.epsilon();
  const bool centered = settings.flag("centered");
  const bool outside = settings.flag("epsilonOutsideRoot");
  rule.slots = {{"rms"}, {"momentum"}};
  if (centered) rule.slots.push_back({"mg"});
  rule.begin_step = [=](const Tensor& rate, const Tensor&) -> Update {
    return [=](const Tensor& gradient, Tensors& slots, const NamedTensor&) {
      Tensor spread = slots[0] = blend(slots[0], square(gradient), decay);
      if (centered) {
        slots[2] = blend(slots[2], gradient, decay);
        spread = maximum(spread - square(slots[2]), 0.0f);  // Rounding can take a steady gradient's below zero.
      }
      Tensor change = gradient * rate / safe_root(spread, epsilon, outside);
      return momentum == 0 ? change : (slots[1] = slots[1] * momentum + change);
    };
  };
}

void define_adam(UpdateRule& rule, const RuleSettings& settings) {
  const double beta1 = settings.fraction("beta1", 0.9);
  const double beta2 = settings.fraction("beta2", 0.999);
  const double epsilon = settings.epsilon();
  const bool amsgrad = settings.flag("amsgrad");
  // Keras adds epsilon before it corrects the bias of the second moment, and TF.js after.
  const bool epsilon_first = settings.flag("asKeras");
  rule.slots = {{"m"}, {"v"}};
  if (amsgrad) rule.slots.push_back({"vhat"});
  rule.begin_step = [=](const Tensor& rate, const Tensor& step) -> Update {
    const Tensor root = sqrt(bias_correction(beta2, step));
    const Tensor scale = rate * root / bias_correction(beta1, step);
    const Tensor least = epsilon_first ? Tensor(epsilon) : root * epsilon;
    return [=](const Tensor& gradient, Tensors& slots, const NamedTensor&) {
      slots[0] = blend(slots[0], gradient, beta1);
      slots[1] = blend(slots[1], square(gradient), beta2);
      if (amsgrad) slots[2] = maximum(slots[2], slots[1]);
      return slots[0] * scale / (sqrt(slots.back()) + least);
    };
  };
}

void define_adamw(UpdateRule& rule, const RuleSettings& settings) {
  rule.weight_decay = settings.number("weightDecay", 0.004);
  define_adam(rule, settings);
}

void define_adamax(UpdateRule& rule, const RuleSettings& settings) {
  const double beta1 = settings.fraction("beta1", 0.9);
  const double beta2 = settings.fraction("beta2", 0.999);
  const double epsilon = settings.epsilon();
  const double decay = settings.number("decay", 0);
  rule.slots = {{"m"}, {"v"}};
  rule.begin_step = [=](const Tensor& rate, const Tensor& step) -> Update {
    const Tensor scale = rate / ((step * decay + 1.0f) * bias_correction(beta1, step));
    return [=](const Tensor& gradient, Tensors& slots, const NamedTensor&) {
      slots[0] = blend(slots[0], gradient, beta1);
      slots[1] = maximum(slots[1] * beta2, abs(gradient));
      return slots[0] * scale / (slots[1] + epsilon);
    };
  };
}

/// Adam with Nesterov's momentum, which warms up as in Keras.
void define_nadam(UpdateRule& rule, const RuleSettings& settings) {
  const double beta1 = settings.fraction("beta1", 0.9);
  const double beta2 = settings.fraction("beta2", 0.999);
  const double epsilon = settings.epsilon();
  const double pace = std::log(0.96) * settings.reader().get_number("scheduleDecay", 1);
  const auto momentum_at = [=](const Tensor& count) { return (1.0f - exp(count * pace) * 0.5f) * beta1; };
  // The product of all momenta so far is below 1e-9 after this many steps, so it needs no state of its own.
  const auto factors = static_cast<float>(std::clamp(std::ceil(std::log(1e-9) / std::log(beta1)), 1.0, 1e5));
  rule.slots = {{"m"}, {"v"}};
  rule.begin_step = [=](const Tensor& rate, const Tensor& step) -> Update {
    const Tensor counts = range(1, factors + 1);
    const Tensor product = prod(where(less_equal(counts, step + 1.0f), momentum_at(counts), Tensor(1.0f)));
    const Tensor next = momentum_at(step + 2.0f);
    const Tensor of_average = rate * next / (1.0f - product * next);
    const Tensor of_gradient = rate * (1.0f - momentum_at(step + 1.0f)) / (1.0f - product);
    const Tensor correction = bias_correction(beta2, step);
    return [=](const Tensor& gradient, Tensors& slots, const NamedTensor&) {
      slots[0] = blend(slots[0], gradient, beta1);
      slots[1] = blend(slots[1], square(gradient), beta2);
      return (slots[0] * of_average + gradient * of_gradient) / (sqrt(slots[1] / correction) + epsilon);
    };
  };
}

struct RuleDefinition {
  std::string_view class_name;
  double learning_rate;
  void (*define)(UpdateRule&, const RuleSettings&);
};

constexpr RuleDefinition kRuleDefinitions[] = {
    {"SGD", 0.01, define_sgd},
    {"Momentum", 0.01, define_momentum},
    {"Adagrad", 0.01, define_adagrad},
    {"Adadelta", 1, define_adadelta},
    {"RMSProp", 0.001, define_rmsprop},
    {"Adam", 0.001, define_adam},
    {"AdamW", 0.001, define_adamw},
    {"Adamax", 0.002, define_adamax},
    {"Nadam", 0.001, define_nadam},
    {"Adafactor", 0.001, define_adafactor},
    {"Ftrl", 0.001, define_ftrl},
    {"Lamb", 0.001, define_lamb},
    {"Lion", 0.001, define_lion},
    {"Muon", 0.001, define_muon},
    {"ScheduleFreeAdamW", 0.0025, define_schedule_free},
};

void read_averaging(UpdateRule& rule, const RuleSettings& settings) {
  const ConfigReader& reader = settings.reader();
  if (reader["emaMomentum"].is_null()) return;
  rule.averaging = {settings.number("emaMomentum", 0), reader.get_int("emaOverwriteFrequency", 0),
                    settings.flag("emaKeepsStart")};
  Check{rule.class_name}(rule.averaging->momentum <= 1 && rule.averaging->overwrite_every >= 0,
                         "the moving average needs a momentum of at most 1 and a positive frequency, got {} and {}",
                         rule.averaging->momentum, rule.averaging->overwrite_every);
  rule.slots.push_back({.suffix = "average", .starts_as_weight = true});
}

}  // namespace

UpdateRule make_update_rule(std::string_view class_name, Json config) {
  for (const RuleDefinition& definition : kRuleDefinitions) {
    if (lookup_key(definition.class_name) != lookup_key(class_name)) continue;
    UpdateRule rule{std::string(definition.class_name), std::move(config)};
    const RuleSettings settings(rule);
    settings.number("learningRate", definition.learning_rate);
    const ConfigReader& reader = settings.reader();
    rule.weight_decay = reader.get_number("weightDecay", 0);
    definition.define(rule, settings);
    rule.own_slots = rule.slots.size();
    read_averaging(rule, settings);
    rule.accumulation_steps = reader.get_int("accumulationSteps", 1);
    Check{rule.class_name}(rule.accumulation_steps > 0 && rule.accumulation_steps <= INT32_MAX,
                           "the steps of gradient accumulation must be positive, got {}", rule.accumulation_steps);
    if (rule.accumulation_steps > 1) rule.slots.push_back({"accumulated"});
    rule.skips_non_finite = settings.flag("skipsNonFinite");
    // The optimizer reads the schedule and the clipping itself, and "asKeras" matters only to some rules.
    reader.ignore("schedule clipValue clipNorm globalClipNorm asKeras");
    reader.finish();
    return rule;
  }
  const std::string names =
      join_each(kRuleDefinitions, [](const RuleDefinition& definition) { return lookup_key(definition.class_name); });
  fail("unknown optimizer '{}'. The optimizers are {}", class_name, names);
}

}  // namespace weft::train

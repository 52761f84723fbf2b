#include "train/schedules.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/check.h"
#include "train/config_reader.h"
#include "weft/ops/logic.h"
#include "weft/ops/math.h"

namespace weft::train {
namespace {

using RateFunction = decltype(Schedule::function);

double decay_steps(const Check& check, const ConfigReader& config) {
  const double steps = config.get_number("decay_steps");
  check(steps > 0, "steps must be positive, got {}", steps);
  return steps;
}

RateFunction periodic_decay(const Check& check, const ConfigReader& config, bool exponential) {
  return [exponential, steps = decay_steps(check, config), factor = config.get_number("decay_rate"),
          staircase = config.get_bool("staircase", false)](const Tensor& rate, const Tensor& step) {
    const Tensor periods = staircase ? floor(step / steps) : step / steps;
    return exponential ? rate * pow(factor, periods) : rate / (periods * factor + 1.0f);
  };
}

RateFunction cosine_rate(const Check& check, const ConfigReader& config) {
  const double target = config.get_number("warmup_target", 0);
  const double warmup = target > 0 ? config.get_number("warmup_steps", 0) : 0;
  const double start = target > 0 ? config.get_number("initial_learning_rate") / target : 1;
  return [warmup, start, steps = decay_steps(check, config), alpha = config.get_number("alpha", 0)](
             const Tensor& rate, const Tensor& step) {
    const Tensor angle = minimum(step - warmup, steps) * (std::numbers::pi / steps);
    Tensor decayed = rate * ((cos(angle) + 1.0f) * ((1 - alpha) / 2) + alpha);
    return warmup > 0 ? where(step < warmup, rate * (step * ((1 - start) / warmup) + start), decayed) : decayed;
  };
}

/// Each period is `growth` times as long as the one before, and starts from `shrink` times its rate.
RateFunction restarting_rate(const Check& check, const ConfigReader& config) {
  const double first = config.get_number("first_decay_steps"), growth = config.get_number("t_mul", 2);
  check(first > 0 && growth > 0, "first_decay_steps and t_mul must be positive, got {} and {}", first, growth);
  return [=, shrink = config.get_number("m_mul", 1), alpha = config.get_number("alpha", 0)](const Tensor& rate,
                                                                                            const Tensor& step) {
    // Rounding must not put the first step of a period at the end of the one before.
    constexpr double kMargin = 1 + 5e-7;
    const Tensor done = step / first;
    const Tensor restarts = floor((growth == 1 ? done : log1p(done * (growth - 1)) / std::log(growth)) * kMargin);
    const Tensor length = pow(growth, restarts);
    const Tensor within = growth == 1 ? done - restarts : (done - (length - 1.0f) / (growth - 1)) / length;
    return rate * ((cos(within * std::numbers::pi) + 1.0f) * pow(shrink, restarts) * ((1 - alpha) / 2) + alpha);
  };
}

RateFunction polynomial_rate(const Check& check, const ConfigReader& config) {
  return [steps = decay_steps(check, config), end = config.get_number("end_learning_rate", 1e-4),
          power = config.get_number("power", 1),
          cycle = config.get_bool("cycle", false)](const Tensor& rate, const Tensor& step) {
    const Tensor done = cycle ? step / (maximum(ceil(step / steps), 1.0f) * steps) : minimum(step / steps, 1.0f);
    return (rate - end) * pow(1.0f - done, power) + end;
  };
}

RateFunction piecewise_rate(const Check& check, const ConfigReader& config) {
  const Ints boundaries = config.get_ints("boundaries");
  std::vector<double> rates;
  for (const Json& value : config["values"].items()) rates.push_back(value.as_number());
  check(rates.size() == boundaries.size() + 1, "{} boundaries need {} rates, got {}", boundaries.size(),
        boundaries.size() + 1, rates.size());
  check(std::is_sorted(boundaries.begin(), boundaries.end()), "the boundaries {} must ascend", boundaries);
  return [boundaries, rates](const Tensor&, const Tensor& step) {
    Tensor rate = rates[0];
    for (std::size_t i = 0; i < boundaries.size(); ++i) {
      rate = where(step > static_cast<float>(boundaries[i]), rates[i + 1], rate);
    }
    return rate;
  };
}

RateFunction rate_function(std::string_view class_name, const ConfigReader& config) {
  const Check check{class_name};
  if (class_name == "ExponentialDecay") return periodic_decay(check, config, true);
  if (class_name == "InverseTimeDecay") return periodic_decay(check, config, false);
  if (class_name == "CosineDecay") return cosine_rate(check, config);
  if (class_name == "CosineDecayRestarts") return restarting_rate(check, config);
  if (class_name == "PolynomialDecay") return polynomial_rate(check, config);
  if (class_name == "PiecewiseConstantDecay") return piecewise_rate(check, config);
  fail("the learning-rate schedule '{}' is not supported", class_name);
}

Schedule make_schedule(std::string_view class_name, Json::Object config) {
  return schedule_from_json(Json::object({{"class_name", class_name}, {"config", Json::object(std::move(config))}}));
}

Json::Object decay_config(const DecayOptions& options) {
  return {{"decay_steps", options.steps}, {"decay_rate", options.rate}, {"staircase", options.staircase}};
}

}  // namespace

Schedule schedule_from_json(const Json& json) {
  const std::string& class_name = json.get_string("class_name");
  const ConfigReader config(json["config"], class_name);
  // The rate is the optimizer's, and a warm-up needs a target.
  config.ignore("name initial_learning_rate warmup_steps");
  Schedule schedule{rate_function(class_name, config), json};
  config.finish();
  return schedule;
}

double peak_rate(const Json& json) {
  const Json& config = json["config"];
  if (config.contains("values")) return config["values"].at(0).as_number();
  return config.get_number("warmup_target", config.get_number("initial_learning_rate"));
}

Schedule exponential_decay(const DecayOptions& options) {
  return make_schedule("ExponentialDecay", decay_config(options));
}

Schedule inverse_time_decay(const DecayOptions& options) {
  return make_schedule("InverseTimeDecay", decay_config(options));
}

Schedule cosine_decay(const CosineDecayOptions& options) {
  return make_schedule("CosineDecay", {{"decay_steps", options.steps},
                                       {"alpha", options.alpha},
                                       {"warmup_steps", options.warmup_steps},
                                       {"initial_learning_rate", options.warmup_start},
                                       {"warmup_target", 1}});
}

Schedule polynomial_decay(const PolynomialDecayOptions& options) {
  return make_schedule(
      "PolynomialDecay",
      {{"decay_steps", options.steps}, {"end_learning_rate", options.end_rate}, {"power", options.power}});
}

Schedule piecewise_constant(const std::vector<std::int64_t>& boundaries, const std::vector<float>& rates) {
  return make_schedule("PiecewiseConstantDecay", {{"boundaries", Json::ints(boundaries)},
                                                  {"values", Json::array(Json::Array(rates.begin(), rates.end()))}});
}

}  // namespace weft::train

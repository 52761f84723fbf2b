// What the definitions of the update rules share.
#pragma once

#include <cmath>

#include "core/check.h"
#include "train/config_reader.h"
#include "train/update_rules.h"
#include "weft/ops/math.h"

namespace weft::train {

/// Reads the settings of a rule, and writes back the defaults that it used.
class RuleSettings {
 public:
  explicit RuleSettings(UpdateRule& rule) : rule_(rule), reader_(rule.config, rule.class_name) {}

  const ConfigReader& reader() const { return reader_; }

  double number(std::string_view key, double fallback) const {
    const double value = reader_.get_number(key, fallback);
    Check{rule_.class_name}(std::isfinite(value) && value >= 0, "{} must be finite and not negative, got {}", key,
                            value);
    rule_.config.set(key, value);
    reader_.ignore(key);
    return value;
  }
  double fraction(std::string_view key, double fallback) const {
    const double value = number(key, fallback);
    Check{rule_.class_name}(value < 1, "{} must be below 1, got {}", key, value);
    return value;
  }
  double epsilon() const { return number("epsilon", 1e-7); }
  bool flag(std::string_view key) const { return reader_.get_bool(key, false); }

 private:
  UpdateRule& rule_;
  ConfigReader reader_;
};

inline Tensor blend(const Tensor& average, const Tensor& value, double decay) {
  return average * decay + value * (1 - decay);
}

/// 1 - beta ^ (step + 1), without the cancellation of the plain formula.
inline Tensor bias_correction(double beta, const Tensor& step) { return -expm1((step + 1.0f) * std::log(beta)); }

// The rules that only Keras has, in keras_rules.cpp.
void define_adafactor(UpdateRule& rule, const RuleSettings& settings);
void define_ftrl(UpdateRule& rule, const RuleSettings& settings);
void define_lamb(UpdateRule& rule, const RuleSettings& settings);
void define_lion(UpdateRule& rule, const RuleSettings& settings);
void define_muon(UpdateRule& rule, const RuleSettings& settings);
void define_schedule_free(UpdateRule& rule, const RuleSettings& settings);
/// Whether Muon, with these settings, leaves this weight to AdamW.
bool muon_uses_adam(const Json& config, const NamedTensor& weight);

}  // namespace weft::train

// Initial values are drawn on the host, so that a layer may make its weights while `compile` is tracing it.
#include <cmath>
#include <random>

#include "core/sampling.h"
#include "engine/record.h"
#include "layers/layer_state.h"
#include "weft/engine.h"
#include "weft/limits.h"

namespace weft {
namespace layer_impl {
namespace {

using Values = std::span<float>;

std::array<std::uint32_t, 4> initializer_key(const Json& seed) {
  RandomState source;
  if (seed.is_null()) {
    static std::mutex mutex;
    const std::lock_guard lock(mutex);
    source = random_state();
    set_random_state({source.seed, source.counter + 1});
  } else {
    source.seed = static_cast<std::uint64_t>(seed.as_int());
  }
  std::seed_seq words{source.seed, source.seed >> 32, source.counter, source.counter >> 32};
  std::array<std::uint32_t, 4> key;
  words.generate(key.begin(), key.end());
  return key;
}

void draw(Values values, const ConfigReader& config, Distribution distribution, double scale, double offset) {
  const auto key = initializer_key(config["seed"]);
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] =
        static_cast<float>(random_value(distribution, key.data(), static_cast<std::uint32_t>(i)) * scale + offset);
  }
}

void draw_scaled(Values values, const Shape& shape, const ConfigReader& config, double scale, std::string_view mode,
                 std::string_view distribution) {
  const bool as_keras = config.get_bool("as_keras", false);
  double fan_in = as_keras ? static_cast<double>(values.size()) : std::sqrt(static_cast<double>(values.size()));
  double fan_out = fan_in;
  if (const Ints in = config.get_ints("input_axes", {}), out = config.get_ints("output_axes", {});
      !in.empty() && !out.empty()) {
    fan_in = fan_out = 1;
    for (const std::int64_t axis : in) fan_in *= static_cast<double>(shape[require.axis(axis, shape.rank())]);
    for (const std::int64_t axis : out) fan_out *= static_cast<double>(shape[require.axis(axis, shape.rank())]);
  } else if (shape.rank() >= 2) {
    const auto window = static_cast<double>(shape.drop_last(2).elements());
    fan_in = window * static_cast<double>(shape.dim(-2));
    fan_out = window * static_cast<double>(shape.dim(-1));
  }
  require(mode == "fanin" || mode == "fanout" || mode == "fanavg", "VarianceScaling has no mode {}", mode);
  const double fan = mode == "fanin" ? fan_in : mode == "fanout" ? fan_out : (fan_in + fan_out) / 2;
  const double stddev = std::sqrt(scale / std::max(1.0, fan));
  if (distribution == "uniform") {
    const double limit = std::sqrt(3.0) * stddev;
    draw(values, config, Distribution::Uniform, 2 * limit, -limit);
  } else if (distribution == "untruncatednormal") {
    draw(values, config, Distribution::Normal, stddev, 0);
  } else {
    require(distribution == "normal" || distribution == "truncatednormal", "there is no distribution named {}",
            distribution);
    // Keras makes up for the variance that truncation takes away.
    constexpr double kTruncatedDeviation = 0.87962566103423978;
    draw(values, config, Distribution::TruncatedNormal, as_keras ? stddev / kTruncatedDeviation : stddev, 0);
  }
}

// Gram-Schmidt on normal vectors: the rows of the matrix, or its columns if there are fewer of those.
void draw_orthogonal(Values values, const Shape& shape, const ConfigReader& config) {
  require(shape.rank() >= 2, "Orthogonal needs a shape of rank 2 or more, got {}", shape);
  config.ignore("seed gain");
  if (values.empty()) return;
  const std::size_t columns = shape.dim(-1);
  const std::size_t rows = values.size() / columns;
  const std::size_t count = std::min(rows, columns);
  const std::size_t length = std::max(rows, columns);
  draw(values, config, Distribution::Normal, 1, 0);
  std::vector<double> basis(values.begin(), values.end());
  const auto dot = [&](const double* a, const double* b) {
    double total = 0;
    for (std::size_t k = 0; k < length; ++k) total += a[k] * b[k];
    return total;
  };
  const double gain = config.get_number("gain", 1);
  for (std::size_t i = 0; i < count; ++i) {
    double* vector = &basis[i * length];
    for (std::size_t j = 0; j < i; ++j) {
      const double* earlier = &basis[j * length];
      const double overlap = dot(vector, earlier);
      for (std::size_t k = 0; k < length; ++k) vector[k] -= overlap * earlier[k];
    }
    const double norm = std::sqrt(dot(vector, vector));
    for (std::size_t k = 0; k < length; ++k) {
      vector[k] /= norm;
      values[rows <= columns ? i * columns + k : k * columns + i] = static_cast<float>(vector[k] * gain);
    }
  }
}

void initialize(Values values, const Shape& shape, std::string_view class_name, const ConfigReader& config) {
  const std::string key = name_key(class_name);
  if (key == "zeros" || key == "ones" || key == "constant") {
    std::fill(values.begin(), values.end(), key == "ones" ? 1 : static_cast<float>(config.get_number("value", 0)));
  } else if (key == "randomnormal" || key == "truncatednormal") {
    draw(values, config, key == "randomnormal" ? Distribution::Normal : Distribution::TruncatedNormal,
         config.get_number("stddev", 0.05), config.get_number("mean", 0));
  } else if (key == "randomuniform") {
    const double low = config.get_number("minval", -0.05);
    draw(values, config, Distribution::Uniform, config.get_number("maxval", 0.05) - low, low);
  } else if (key == "variancescaling") {
    draw_scaled(values, shape, config, config.get_number("scale", 1), name_key(config.get_string("mode", "fan_in")),
                name_key(config.get_string("distribution", "normal")));
  } else if (key == "glorotnormal" || key == "glorotuniform" || key == "henormal" || key == "heuniform" ||
             key == "lecunnormal" || key == "lecununiform") {
    draw_scaled(values, shape, config, key.starts_with("he") ? 2 : 1, key.starts_with("glorot") ? "fanavg" : "fanin",
                key.ends_with("uniform") ? "uniform" : "normal");
  } else if (key == "orthogonal") {
    draw_orthogonal(values, shape, config);
  } else if (key == "identity") {
    require(shape.rank() == 2, "Identity needs the shape of a matrix, got {}", shape);
    std::fill(values.begin(), values.end(), 0.0F);
    const auto gain = static_cast<float>(config.get_number("gain", 1));
    for (std::int64_t i = 0; i < std::min(shape[0], shape[1]); ++i) values[i * shape[1] + i] = gain;
  } else {
    fail("there is no initializer named {}", class_name);
  }
}

Initializer seeded_initializer(std::string_view class_name, Json::Object config, std::optional<std::uint64_t> seed) {
  config.emplace_back("seed", seed ? Json(*seed) : Json());
  return Initializer::from_json(class_json(class_name, Json::object(std::move(config))));
}

}  // namespace
}  // namespace layer_impl

Initializer Initializer::from_json(Json config) {
  Initializer initializer;
  initializer.config = std::move(config);
  return initializer;
}

Tensor Initializer::operator()(const Shape& shape) const {
  const Check check{"initializer"};
  check(!config.is_null(), "none was chosen");
  const std::int64_t count = shape.elements();
  check(count <= limits().tensor_bytes / 4, "a weight of shape {} exceeds limits().tensor_bytes", shape);
  BufferPtr buffer = Buffer::allocate(count * sizeof(float));
  const std::string& name = config.is_string() ? config.as_string() : config.get_string("class_name");
  const ConfigReader options(config["config"], name);
  options.ignore("dtype");
  layer_impl::initialize({buffer->data<float>(), static_cast<std::size_t>(count)}, shape, name, options);
  options.finish();
  return from_buffer({.shape = shape, .dtype = DType::Float32}, std::move(buffer));
}

namespace initializers {

Initializer constant(float value) {
  return Initializer::from_json(layer_impl::class_json("Constant", Json::object({{"value", value}})));
}

Initializer random_normal(const NormalOptions& options) {
  return layer_impl::seeded_initializer("RandomNormal", {{"mean", options.mean}, {"stddev", options.stddev}},
                                        options.seed);
}

Initializer truncated_normal(const NormalOptions& options) {
  Initializer initializer = random_normal(options);
  initializer.config.set("class_name", "TruncatedNormal");
  return initializer;
}

Initializer random_uniform(const UniformOptions& options) {
  return layer_impl::seeded_initializer("RandomUniform", {{"minval", options.min}, {"maxval", options.max}},
                                        options.seed);
}

Initializer variance_scaling(const VarianceScalingOptions& options) {
  const char* mode = options.mode == Fan::In ? "fan_in" : options.mode == Fan::Out ? "fan_out" : "fan_avg";
  return layer_impl::seeded_initializer(
      "VarianceScaling",
      {{"scale", options.scale}, {"mode", mode}, {"distribution", options.uniform ? "uniform" : "normal"}},
      options.seed);
}

Initializer orthogonal(float gain, std::optional<std::uint64_t> seed) {
  return layer_impl::seeded_initializer("Orthogonal", {{"gain", gain}}, seed);
}

Initializer identity(float gain) {
  return Initializer::from_json(layer_impl::class_json("Identity", Json::object({{"gain", gain}})));
}

}  // namespace initializers
}  // namespace weft

#include "support/harness.h"

#include <cmath>
#include <cstdlib>
#include <cstring>
#include <fstream>

#include "core/numbers.h"
#include "core/sampling.h"
#include "engine/record.h"
#include "engine/testing.h"
#include "support/samples.h"
#include "weft/engine.h"

namespace weft::test {
namespace {

std::vector<double> numbers_of(const Tensor& tensor) {
  const bool is_complex = tensor.dtype() == DType::Complex64;
  std::vector<double> numbers(tensor.size() * (is_complex ? 2 : 1));
  cast_numbers(buffer_of(tensor)->data(), is_complex ? DType::Float32 : tensor.dtype(), numbers.data(), DType::Float64,
               std::ssize(numbers));
  return numbers;
}

testing::AssertionResult numbers_agree(const std::vector<double>& actual, const std::vector<double>& expected,
                                       double tolerance) {
  if (actual.size() != expected.size()) {
    return testing::AssertionFailure() << actual.size() << " values, expected " << expected.size();
  }
  const double* got = actual.data();
  const double* want = expected.data();
  for (std::size_t i = 0, count = actual.size(); i < count; ++i) {
    if (got[i] == want[i] || (std::isnan(got[i]) && std::isnan(want[i]))) continue;
    if (std::isfinite(want[i]) && std::abs(got[i] - want[i]) <= tolerance * std::max(1.0, std::abs(want[i]))) continue;
    return testing::AssertionFailure() << "element " << i << " is " << got[i] << ", expected " << want[i];
  }
  return testing::AssertionSuccess();
}

bool is_exact(DType dtype) { return is_integer(dtype) || dtype == DType::Bool; }

Tensors run_on(const std::string& name, bool optimize, const std::function<Tensors(Inputs)>& function, Inputs inputs) {
  const KeepSettings keep;
  Flags changed = flags();
  changed.optimize = optimize;
  set_flags(changed);
  set_backend(name);
  const AlwaysPlan always;
  Tensors results = function(inputs);
  evaluate(results);
  return results;
}

}  // namespace

KeepSettings::~KeepSettings() {
  set_flags(flags_);
  set_backend(backend_);
  set_limits(limits_);
}

Tensor random_tensor(const Shape& shape, int seed, float low, float high, DType dtype) {
  const std::uint32_t key[] = {mix_bits(seed + 1), mix_bits(seed + 77), 3, 4};
  const TensorType type{shape, dtype};
  const BufferPtr buffer = Buffer::allocate(type.bytes());
  void* data = buffer->data();
  const auto count = static_cast<std::uint32_t>(type.elements() * (dtype == DType::Complex64 ? 2 : 1));
  for (std::uint32_t i = 0; i < count; ++i) {
    const float unit = static_cast<float>(random_bits(key, i, 0) >> 8) / (1 << 24);
    if (dtype == DType::Bool) {
      static_cast<bool*>(data)[i] = unit < 0.5f;
    } else if (is_integer(dtype)) {
      set_number(data, dtype, i, std::floor(low + double{unit} * (high - low)));
    } else {
      set_number<double>(data, dtype == DType::Complex64 ? DType::Float32 : dtype, i, low + unit * (high - low));
    }
  }
  return from_buffer(type, buffer);
}

testing::AssertionResult is_close(const Tensor& actual, const Tensor& expected, double tolerance) {
  if (type_of(actual) != type_of(expected)) {
    return testing::AssertionFailure() << to_string(type_of(actual)) << ", expected " << to_string(type_of(expected));
  }
  // A double does not hold all their digits.
  if (is_integer(actual.dtype()) && element_bytes(actual.dtype()) == 8 && actual.size() > 0 &&
      std::memcmp(buffer_of(actual)->data(), buffer_of(expected)->data(), type_of(actual).bytes()) != 0) {
    return testing::AssertionFailure() << to_string(actual) << ", expected " << to_string(expected);
  }
  if (actual.dtype() != DType::String) {
    return numbers_agree(numbers_of(actual), numbers_of(expected), is_exact(actual.dtype()) ? 0 : tolerance);
  }
  if (actual.to_vector<std::string>() == expected.to_vector<std::string>()) return testing::AssertionSuccess();
  return testing::AssertionFailure() << to_string(actual) << ", expected " << to_string(expected);
}

testing::AssertionResult has_values(const Tensor& actual, const Shape& shape, const std::vector<double>& expected,
                                    double tolerance) {
  if (actual.shape() != shape) {
    return testing::AssertionFailure() << "shape " << to_string(actual.shape()) << ", expected " << to_string(shape);
  }
  testing::AssertionResult result =
      numbers_agree(numbers_of(actual), expected, is_exact(actual.dtype()) ? 0 : tolerance);
  return result ? result : result << " in " << to_string(actual);
}

testing::AssertionResult throws(const std::function<void()>& action, std::string_view text) {
  try {
    action();
  } catch (const Error& error) {
    if (std::string_view(error.what()).find(text) != std::string_view::npos) return testing::AssertionSuccess();
    return testing::AssertionFailure() << "the message \"" << error.what() << "\" lacks \"" << text << '"';
  }
  return testing::AssertionFailure() << "nothing was thrown; expected \"" << text << '"';
}

void expect_matches_reference(const std::function<Tensors(Inputs)>& function, Inputs inputs, double tolerance) {
  evaluate(inputs);
  const Tensors expected = run_on("reference", false, function, inputs);
  static const std::vector<BackendInfo> known = backends();
  for (const BackendInfo& info : known) {
    if (!info.usable || info.name == "reference") continue;
    for (const bool optimize : {false, true}) {
      const Tensors actual = run_on(info.name, optimize, function, inputs);
      ASSERT_EQ(actual.size(), expected.size());
      for (std::size_t i = 0; i < actual.size(); ++i) {
        EXPECT_TRUE(is_close(actual[i], expected[i], tolerance))
            << "output " << i << " on " << info.name << (optimize ? ", optimised" : ", node by node");
      }
    }
  }
}

void run(std::span<const Case> cases, const std::function<Tensor(Inputs)>& function, const RunOptions& options) {
  for (const Case& row : cases) {
    SCOPED_TRACE(row.name);
    Tensors inputs;
    for (const Shape& shape : row.shapes) {
      inputs.push_back(random_tensor(shape, static_cast<int>(inputs.size()), options.low, options.high, options.dtype));
    }
    if (!row.error.empty()) {
      EXPECT_TRUE(throws([&] { function(inputs); }, row.error));
      continue;
    }
    expect_matches_reference([&](Inputs in) { return Tensors{function(in)}; }, inputs, options.tolerance);
    if (options.gradients) expect_gradients(function, inputs, options.gradient_tolerance);
  }
}

TempDir::TempDir() {
  std::string pattern = (std::filesystem::temp_directory_path() / "weft-test-XXXXXX").string();
  if (mkdtemp(pattern.data()) == nullptr) throw Error("cannot make the folder " + pattern);
  path_ = pattern;
}

TempDir::~TempDir() {
  keep_samples_in(path_);
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string TempDir::write(std::string_view name, std::string_view bytes) const {
  const std::filesystem::path file = path_ / name;
  std::filesystem::create_directories(file.parent_path());
  std::ofstream(file, std::ios::binary) << bytes;
  keep_samples_in(path_);
  return file.string();
}

}  // namespace weft::test

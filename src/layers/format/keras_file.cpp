#include "layers/format/keras_file.h"

#include <algorithm>
#include <functional>
#include <map>

#include "core/buffer.h"
#include "core/parse_limits.h"
#include "engine/record.h"
#include "engine/thread_state.h"
#include "io/file.h"
#include "io/url.h"
#include "keras_reader/protocol.h"
#include "layers/format/keras_assets.h"
#include "layers/layer_state.h"
#include "platform/child_process.h"
#include "platform/paths.h"
#include "train/keras_state.h"
#include "weft/ops/math.h"

namespace weft::layer_impl {
namespace {

using keras_reader::Record;

constexpr std::string_view kReaderFailure =
    "the HDF5 data is damaged: the HDF5 library crashed on it, or ran out of time or memory";

class FloatsInFile final : public BufferSource {
 public:
  FloatsInFile(std::shared_ptr<const io::InputFile> file, std::size_t start, std::size_t bytes)
      : file_(std::move(file)), start_(start), bytes_(bytes) {}

  BufferPtr make() const override {
    BufferPtr buffer = Buffer::allocate(bytes_);
    file_->read(start_, buffer->data(), bytes_);
    return buffer;
  }

 private:
  std::shared_ptr<const io::InputFile> file_;
  std::size_t start_;
  std::size_t bytes_;
};

/// The reader's records, as they come.
class KerasAnswer {
 public:
  /// Gives how many bytes it has read, and 0 at the end.
  using Source = std::function<std::size_t(char* out, std::size_t bytes)>;

  /// `file` is what the reader was given, if it was asked for the offsets of large arrays instead of their values.
  explicit KerasAnswer(Source source, const std::shared_ptr<const io::InputFile>& file = nullptr)
      : source_(std::move(source)) {
    for (auto kind = static_cast<Record>(number()); kind != Record::End; kind = static_cast<Record>(number())) {
      std::string name = text();
      require(kind != Record::Failure, "{}", name);
      if (kind == Record::Text) {
        texts[name] = text();
      } else if (kind == Record::Place) {
        weights.push_back({std::move(name), array_in(file)});
      } else {
        weights.push_back({std::move(name), array(kind == Record::Floats ? DType::Float32 : DType::Float64)});
      }
    }
  }

  std::map<std::string, std::string> texts;
  std::vector<io::Weight> weights;

 private:
  void fill(void* out, std::size_t bytes) {
    for (std::size_t done = 0; done < bytes;) {
      const std::size_t count = source_(static_cast<char*>(out) + done, bytes - done);
      require(count > 0, "{}", kReaderFailure);
      done += count;
    }
  }

  std::int64_t number() {
    std::int64_t value = 0;
    fill(&value, sizeof value);
    return value;
  }

  std::string text() {
    // It grows block by block, so a size that a confused reader claims takes no memory.
    constexpr std::uint64_t kBlockBytes = 1 << 16;
    std::string text;
    for (const std::uint64_t size = number(); text.size() < size;) {
      const std::size_t start = text.size();
      text.resize(std::min(size, start + kBlockBytes));
      fill(&text[start], text.size() - start);
    }
    return text;
  }

  TensorType array_type(DType dtype) {
    TensorType type{.dtype = dtype};
    for (std::int64_t axes = number(); axes > 0; --axes) type.shape.push_back(number());
    return type;
  }

  Tensor array_in(const std::shared_ptr<const io::InputFile>& file) {
    require(file != nullptr, "{}", kReaderFailure);
    const TensorType type = array_type(DType::Float32);
    return from_buffer(type,
                       Buffer::deferred(std::make_shared<FloatsInFile>(file, number(), type.bytes()), type.bytes()));
  }

  Tensor array(DType dtype) {
    TensorType type = array_type(dtype);
    BufferPtr buffer = Buffer::allocate(type.bytes());
    fill(buffer->data(), buffer->bytes());
    return from_buffer(std::move(type), std::move(buffer));
  }

  Source source_;
};

/// If `file` is given, the bytes are its contents, and the optimizer's state is read from it only when it is needed.
KerasAnswer ask_keras_reader([[maybe_unused]] io::Bytes bytes, [[maybe_unused]] const char* role,
                             [[maybe_unused]] const std::shared_ptr<const io::InputFile>& file = nullptr) {
#ifdef WEFT_KERAS_FILES
  using namespace std::chrono_literals;
  keras_reader::link_into_program();
  const std::int64_t seconds = keras_reader::seconds_to_read(std::ssize(bytes.view));
  platform::Variables variables = {{role, "1"}, {"WEFT_LIMITS", limits_text(limits())}};
  if (file != nullptr) variables.emplace_back(keras_reader::kPlacesVariable, "1");
  platform::ChildProcess child(variables, bytes.view, seconds);
  bytes = {};  // The child has its own copy.
  return KerasAnswer(
      [&](char* out, std::size_t wanted) -> std::size_t {
        // A child that is blocked uses no CPU time. A busy machine must not look like that, hence the wide margin.
        for (auto left = 60'000ms * seconds; left > 0ms; left -= 100ms) {
          thread_state.run.throw_if_cancelled();
          if (const std::optional<std::size_t> count = child.read(out, wanted, 100ms)) return *count;
        }
        return 0;
      },
      file);
#else
  fail("this build of weft has no HDF5 library for .keras and .h5 files; turn one into a model.json with weft convert");
#endif
}

/// An optimizer that was saved as a name has Keras's defaults, but for the rate among its variables in Keras 3.
Json optimizer_config(const Json& saved, const io::ModelArtifacts& artifacts) {
  if (!saved.is_string()) return saved;
  Json config = Json::object({{"name", saved}, {"learning_rate", name_key(saved.as_string()) == "sgd" ? 0.01 : 0.001}});
  if (artifacts.topology.get_string("keras_version") < "3")
    return class_json(saved.as_string(), std::move(config.set("is_legacy_optimizer", false)));
  for (const io::Weight& weight : artifacts.weights) {
    if (weight.name == std::string(train::kKerasStatePrefix) + "1" && weight.value.rank() == 0)
      config.set("learning_rate", cast(weight.value, DType::Float32).item());
  }
  return class_json(saved.as_string(), std::move(config));
}

io::ModelArtifacts keras_artifacts(KerasAnswer answer) {
  std::map<std::string, std::string>& texts = answer.texts;
  const auto json = [&](const std::string& name) { return Json::parse(texts[name], name); };
  io::ModelArtifacts artifacts{.format = "layers-model"};
  artifacts.weights = std::move(answer.weights);
  for (io::Weight& weight : artifacts.weights) {
    if (weight.name.starts_with(train::kKerasStatePrefix)) weight.group = "optimizer";
  }
  if (texts.contains("config.json")) {
    Json model = json("config.json");
    adopt_keras_assets(model, texts, artifacts.weights);
    if (model["class_name"] == Json("FeatureSpace")) expand_feature_space(model);
    artifacts.topology.set("keras_version", json("metadata.json").get_string("keras_version"));
    if (Json training = model["compile_config"]; !training["optimizer"].is_null()) {
      training.set("optimizer_config", optimizer_config(training["optimizer"], artifacts)).erase("optimizer");
      artifacts.topology.set("training_config", std::move(training));
    }
    artifacts.topology.set("model_config", std::move(model));
  } else if (texts.contains("model_config")) {
    artifacts.topology.set("keras_version", texts["keras_version"]).set("model_config", json("model_config"));
    if (texts.contains("training_config")) artifacts.topology.set("training_config", json("training_config"));
  }
  return artifacts;
}

std::shared_ptr<const io::InputFile> file_to_keep_open(const std::string& url) {
  const std::optional<std::string> path = io::local_path(url);
  const bool may_stay = path && platform::file_status(*path).kind == platform::FileKind::Regular &&
                        io::InputFile::open_count() < io::InputFile::kMostKeptOpen;
  return may_stay ? std::make_shared<const io::InputFile>(*path) : nullptr;
}

template <class Read>
io::ModelArtifacts keras_artifacts_of(std::string_view source, const Read& read) {
  try {
    return keras_artifacts(read());
  } catch (const Error& error) {
    Check{source}.fail("{}", error.what());
  }
}

}  // namespace

std::optional<std::string> unpacked_keras_folder(std::string_view url) {
  const std::optional<std::string> path = io::local_path(url);
  const auto holds = [&](std::string_view name) {
    return platform::file_status(platform::join_path(*path, name)).exists();
  };
  return path && holds(keras_reader::kWeightsFile) && holds("config.json") && !holds("model.json") ? path
                                                                                                   : std::nullopt;
}

io::ModelArtifacts read_keras_file(std::string_view url, const io::LoadOptions& options) {
  const std::string_view source = without_query(url);
  const std::optional<std::string> folder = unpacked_keras_folder(url);
  const std::string location = folder ? platform::join_path(*folder, keras_reader::kWeightsFile) : std::string(url);
  const std::shared_ptr<const io::InputFile> file = options.map_files ? file_to_keep_open(location) : nullptr;
  io::Bytes bytes =
      file != nullptr ? file->read(0, file->size()) : io::fetch(location, options.http, options.on_progress);
  io::refuse_placeholder(bytes.view, source);
  return keras_artifacts_of(source, [&] {
    KerasAnswer answer = ask_keras_reader(std::move(bytes), keras_reader::kChildVariable, file);
    for (const char* name : {"config.json", "metadata.json"}) {
      if (folder) answer.texts[name] = io::read_bytes(platform::join_path(*folder, name));
    }
    if (folder) read_keras_assets(*folder, answer.texts);
    return answer;
  });
}

io::ModelArtifacts read_keras_answer(std::string_view answer, std::string_view source) {
  return keras_artifacts_of(source, [&] {
    return KerasAnswer([&](char* out, std::size_t wanted) {
      const std::size_t count = answer.copy(out, wanted);
      answer.remove_prefix(count);
      return count;
    });
  });
}

std::string ask_keras_writer(std::string_view request) {
#ifdef WEFT_KERAS_FILES
  keras_reader::link_writer_into_program();
#endif
  try {
    return std::move(
        ask_keras_reader({request}, keras_reader::kWriterVariable).texts[std::string(keras_reader::kWeightsFile)]);
  } catch (const Error& error) {
    require(error.what() != kReaderFailure, "the HDF5 library ran out of memory");
    throw;
  }
}

io::ModelArtifacts require_keras_topology(io::ModelArtifacts artifacts, std::string_view source) {
  Check{source}(!artifacts.topology.is_null(),
                "the file holds only weights; load them into a model with load_weights, or save the whole model");
  return artifacts;
}

}  // namespace weft::layer_impl

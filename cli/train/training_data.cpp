#include "cli/train/training_data.h"

#include <cmath>

#include "cli/train/setup.h"
#include "weft/ops/math.h"
#include "weft/ops/shape.h"

namespace weft::cli {
namespace {

void require_class_count(const TensorInfo& output, const DataSchema& names, const std::string& source) {
  const std::vector<std::string>& classes = names.classes;
  const std::int64_t width = output.shape && !output.shape->empty() ? output.shape->back() : -1;
  // One output can tell two classes apart.
  if (classes.empty() || width < 0 || std::ssize(classes) == std::max<std::int64_t>(width, 2)) return;
  fail_data("{} has {} classes ({}), but output '{}' is {}{}", source, classes.size(), brief_list(classes), output.name,
            type_text(output), names.pictures ? ". `weft train --new-head` gives a model other classes" : "");
}

/// The samples from `first` to `end`.
data::Dataset batches_of(Tensors tensors, const Tensors& y, std::int64_t first, std::int64_t end, std::int64_t size) {
  tensors.insert(tensors.end(), y.begin(), y.end());
  const auto open = [=](std::uint64_t) -> data::Reader {
    return [=, next = first]() mutable -> std::optional<data::Example> {
      if (next >= end) return std::nullopt;
      data::Example batch;
      for (const Tensor& all : tensors) batch.push_back(slice_axis(all, 0, next, std::min(size, end - next)));
      next += size;
      return batch;
    };
  };
  return data::Dataset(open, (end - first + size - 1) / size);
}

/// The first validation sample, computed as `fit` computes it.
std::int64_t first_held_out(const TrainingData& data) {
  return static_cast<std::int64_t>(std::floor(static_cast<double>(data.x[0].dim(0)) * (1 - data.validation_split)));
}

}  // namespace

std::int64_t held_out_count(std::int64_t count, double fraction) {
  return static_cast<std::int64_t>(std::floor(static_cast<double>(count) * fraction + 1e-6));
}

void require_both_parts(std::int64_t count, std::int64_t held, const Sampling& sampling, const std::string& source) {
  if (count == 0) fail_data("{}: there are no examples", source);
  if (sampling.must_split && sampling.split > 0 && (held == 0 || held == count)) {
    fail_data("{}: --validation-split {} holds out {} of its {} examples", source, sampling.split, held, count);
  }
}

void require_one_output(const Model& model) {
  if (model.outputs().size() != 1) fail_usage("a model with several outputs needs --x and --y");
}

data::Dataset TrainingData::training_part(std::int64_t batch_size) const {
  return batches ? *batches : batches_of(x, y, 0, first_held_out(*this), batch_size);
}

std::optional<data::Dataset> TrainingData::validation_part(std::int64_t batch_size) const {
  if (validation_split > 0) return batches_of(x, y, first_held_out(*this), x[0].dim(0), batch_size);
  if (validation_x.empty()) return validation_batches;
  return batches_of(validation_x, validation_y, 0, validation_x[0].dim(0), batch_size);
}

TrainingData streamed_data(const Model& model, const Examples& examples, std::int64_t batch_size) {
  require_class_count(model.outputs()[0], examples.names, examples.source);
  const std::optional<std::int64_t> width = one_hot_width(model, 0, !examples.names.classes.empty());
  const auto fit_model = [width, inputs = examples.inputs, source = examples.source](const data::Example& batch) {
    const Tensor y = reshape(cast(batch.back(), DType::Float32), {batch.back().dim(0), -1});
    data::Example arranged = inputs(batch);
    arranged.push_back(width && y.dim(1) == 1 ? one_hot_targets(y, *width, source) : y);
    return arranged;
  };
  const auto in_batches = [&](const data::Dataset& all) {
    return all.batch(batch_size).map(fit_model, {.row_wise = true}).prefetch();
  };
  TrainingData data{.batches = in_batches(examples.training),
                    .names = examples.names,
                    .description = examples.source,
                    .class_counts = examples.class_counts,
                    .encoding = examples.encoding};
  if (examples.validation) data.validation_batches = in_batches(*examples.validation);
  if (const auto count = examples.training.size())
    data.description += fmt::format(" ({} examples)", with_commas(*count));
  return data;
}

TrainingData tensor_data(const Model& model, const DataSources& from) {
  TrainingData data{.x = read_features(model, from.x, "--x"),
                    .y = read_targets(model, from.y, "--y"),
                    .validation_split = from.validation_split.value_or(0)};
  for (std::size_t i = 0; i < data.x.size() + data.y.size(); ++i) {
    const bool is_x = i < data.x.size();
    const std::int64_t count = (is_x ? data.x[i] : data.y[i - data.x.size()]).dim(0);
    if (count == data.x[0].dim(0)) continue;
    fail_data("{} has {} samples, but {} has {}", from.x[0], data.x[0].dim(0),
              is_x ? from.x[i] : from.y[i - data.x.size()], count);
  }
  if (!from.validation_x.empty()) {
    data.validation_x = read_features(model, from.validation_x, "--val-x");
    data.validation_y = read_targets(model, from.validation_y, "--val-y");
  }
  data.description =
      fmt::format("{} and {} ({} examples)", join(from.x), join(from.y), with_commas(data.x.at(0).dim(0)));
  return data;
}

}  // namespace weft::cli

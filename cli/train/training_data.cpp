#include "cli/train/training_data.h"

#include <cmath>

#include "cli/console.h"
#include "cli/pictures.h"
#include "cli/tables.h"
#include "cli/train/setup.h"
#include "weft/distributed.h"
#include "weft/ops/creation.h"
#include "weft/ops/math.h"
#include "weft/ops/shape.h"

namespace weft::cli {
namespace {

/// Examples of features and a label, before they are batched.
struct Examples {
  data::Dataset training;
  std::optional<data::Dataset> validation;
  DataNames names;
  /// Takes a batch of features to the model's input.
  std::function<Tensor(const Tensor&)> arrange;
};

std::int64_t held_out_count(std::int64_t count, double fraction) {
  return static_cast<std::int64_t>(std::floor(static_cast<double>(count) * fraction + 1e-6));
}

void require_both_parts(std::int64_t count, double fraction, const std::string& source) {
  if (count == 0) fail_data("{}: there are no examples", source);
  const std::int64_t held = held_out_count(count, fraction);
  if (fraction > 0 && (held == 0 || held == count)) {
    fail_data("{}: --validation-split {} holds out {} of its {} examples", source, fraction, held, count);
  }
}

/// The rows that are held out, or the others. They are spread evenly, since files are often sorted by class.
data::Dataset part_of_rows(const data::Dataset& rows, std::int64_t count, double fraction, bool held) {
  const data::Dataset part = rows.select(
      [=](std::int64_t row) { return (held_out_count(row + 1, fraction) > held_out_count(row, fraction)) == held; });
  return data::Dataset([part](std::uint64_t pass) { return part.read(pass); },
                       held ? held_out_count(count, fraction) : count - held_out_count(count, fraction));
}

/// Also finds a bad row before any time is spent on training. The ranks divide that work.
std::int64_t count_rows(const data::Dataset& rows) {
  std::int64_t count = 0;
  const data::Dataset own = rows.select([&count](std::int64_t row) {
    count = row + 1;
    return row % distributed::size() == distributed::rank();
  });
  for (const data::Reader next = own.read(); next();) continue;
  return count;
}

Examples csv_examples(const TensorInfo& input, const TrainCommand& command, const DataNames& known) {
  constexpr std::int64_t kShuffledValues = 1 << 24;
  constexpr std::int64_t kShuffledRows = 100'000;
  const DataSources& from = command.data;
  data::CsvOptions options;
  std::int64_t count = 0;
  naming_table_flags([&] {
    options = table_options(from.csv, from.table, from.labels, input, known.features);
    if (from.labels.size() == 1) options.classes = known.classes_among(data::csv_classes(from.csv, options));
    count = count_rows(data::csv(from.csv, options));
    if (!from.validation_csv.empty()) count_rows(data::csv(from.validation_csv, options));
  });
  require_both_parts(count, from.validation_split, from.csv);

  const data::Dataset rows = data::csv(from.csv, options);
  Examples examples{.training = part_of_rows(rows, count, from.validation_split, false),
                    .names = {options.features, options.classes},
                    .arrange = [input, file = from.csv](const Tensor& x) { return shape_features(x, input, file); }};
  if (from.table.no_header && known.features.size() == options.features.size())
    examples.names.features = known.features;
  if (from.validation_split > 0) examples.validation = part_of_rows(rows, count, from.validation_split, true);
  if (!from.validation_csv.empty()) examples.validation = data::csv(from.validation_csv, options);
  if (!command.no_shuffle) {
    const std::int64_t window =
        std::clamp<std::int64_t>(kShuffledValues / std::ssize(options.features), 1, kShuffledRows);
    examples.training = examples.training.shuffle({.buffer_size = window, .seed = command.seed});
  }
  return examples;
}

PictureFeed training_feed(const LayersModel& model, const PictureOptions& options) {
  const TensorInfo input = model.inputs()[0];
  PictureFeed feed(input, options, "--images gives pictures");
  if (!feed.is_batched()) fail_data("--images gives batches, but input '{}' takes {}", input.name, type_text(input));
  const data::PictureOptions form = feed.preparation();
  if (form.height == 0 || form.width == 0) {
    fail_usage("input '{}' takes pictures of any size, so --images needs --resize", input.name);
  }
  const std::int64_t batch = input.shape ? std::max<std::int64_t>((*input.shape)[0], 1) : 1;
  feed.settle_scale(model, {{input.name, feed.arrange(zeros({batch, form.height, form.width, form.channels}))}}, 0);
  return feed;
}

Examples picture_examples(const LayersModel& model, const TrainCommand& command, const DataNames& known) {
  const DataSources& from = command.data;
  const PictureFeed feed = training_feed(model, known.pictures_for(from.picture));
  const data::PictureOptions form = feed.preparation();
  const data::ImageFolderOptions sorted{.height = form.height,
                                        .width = form.width,
                                        .channels = form.channels,
                                        .scale = form.scale,
                                        .offset = form.offset,
                                        .one_hot = false,
                                        .crop = form.crop,
                                        .antialias = form.antialias};
  data::ImageFolderOptions shuffled = sorted;
  shuffled.shuffle_seed = command.seed;
  const bool splits = from.validation_split > 0;
  Examples examples{.training = data::image_folder(from.images, command.no_shuffle && !splits ? sorted : shuffled),
                    .names = {.classes = data::image_classes(from.images), .pictures = feed.options()},
                    .arrange = [feed](const Tensor& pictures) { return feed.arrange(pictures); }};
  const std::int64_t count = examples.training.size().value_or(0);
  require_both_parts(count, from.validation_split, from.images);

  if (splits) {
    // One shuffled order for all epochs, so that the two parts never mix.
    const data::Dataset fixed([all = examples.training](std::uint64_t) { return all.read(0); }, count);
    const std::int64_t held = held_out_count(count, from.validation_split);
    examples.validation = fixed.take(held);
    examples.training = fixed.skip(held);
    if (!command.no_shuffle)
      examples.training = examples.training.shuffle({.buffer_size = count, .seed = command.seed});
  }
  if (!from.validation_images.empty()) {
    const std::vector<std::string> classes = data::image_classes(from.validation_images);
    if (classes != examples.names.classes) {
      fail_data("{} has the classes {}, but {} has {}", from.validation_images, join(classes), from.images,
                join(examples.names.classes));
    }
    examples.validation = data::image_folder(from.validation_images, sorted);
  }
  return examples;
}

void require_class_count(const TensorInfo& output, const std::vector<std::string>& classes, const std::string& source) {
  const std::int64_t width = output.shape && !output.shape->empty() ? output.shape->back() : -1;
  // One output can tell two classes apart.
  if (classes.empty() || width < 0 || std::ssize(classes) == std::max<std::int64_t>(width, 2)) return;
  fail_data("{} has {} classes ({}), but output '{}' is {}", source, classes.size(), brief_list(classes), output.name,
            type_text(output));
}

TrainingData streamed_data(const LayersModel& model, const TrainCommand& command) {
  const bool is_csv = !command.data.csv.empty();
  const std::string source = is_csv ? command.data.csv : command.data.images;
  if (model.inputs().size() != 1 || model.outputs().size() != 1) {
    fail_usage("a model with several inputs or outputs needs --x and --y");
  }
  const TensorInfo input = model.inputs()[0];
  const DataNames known = DataNames::of(model);
  const Examples examples = is_csv ? csv_examples(input, command, known) : picture_examples(model, command, known);
  require_class_count(model.outputs()[0], examples.names.classes, source);

  const std::optional<std::int64_t> width = one_hot_width(model, 0, !examples.names.classes.empty());
  const auto fit_model = [=, arrange = examples.arrange](const data::Example& batch) {
    const Tensor y = reshape(cast(batch[1], DType::Float32), {batch[1].dim(0), -1});
    return data::Example{arrange(batch[0]), width && y.dim(1) == 1 ? one_hot_targets(y, *width, source) : y};
  };
  const auto in_batches = [&](const data::Dataset& all) {
    return all.batch(command.batch_size).map(fit_model, {.row_wise = true}).prefetch();
  };
  TrainingData data{.batches = in_batches(examples.training), .names = examples.names, .description = source};
  if (examples.validation) data.validation_batches = in_batches(*examples.validation);
  if (const auto count = examples.training.size())
    data.description += fmt::format(" ({} examples)", with_commas(*count));
  return data;
}

TrainingData tensor_data(const LayersModel& model, const DataSources& from) {
  TrainingData data{.x = read_features(model, from.x, "--x"), .y = read_targets(model, from.y, "--y")};
  if (!from.validation_x.empty()) {
    data.validation_x = read_features(model, from.validation_x, "--val-x");
    data.validation_y = read_targets(model, from.validation_y, "--val-y");
  }
  data.description =
      fmt::format("{} and {} ({} examples)", join(from.x), join(from.y), with_commas(data.x.at(0).dim(0)));
  return data;
}

}  // namespace

TrainingData read_training_data(const LayersModel& model, const TrainCommand& command) {
  return command.data.x.empty() ? streamed_data(model, command) : tensor_data(model, command.data);
}

}  // namespace weft::cli

#include <algorithm>
#include <filesystem>

#include "cli/model/pictures.h"
#include "cli/train/examples.h"
#include "data/image_folder.h"
#include "weft/data.h"

namespace weft::cli {
namespace {

data::ImageFolderOptions folder_options(const data::PictureOptions& form) {
  return {.height = form.height,
          .width = form.width,
          .channels = form.channels,
          .scale = form.scale,
          .offset = form.offset,
          .one_hot = false,
          .crop = form.crop,
          .antialias = form.antialias};
}

/// For each class of the folder, its position among `classes`.
std::vector<std::int32_t> class_positions(const std::string& folder, const std::vector<std::string>& classes) {
  std::vector<std::int32_t> positions;
  for (const std::string& name : data::image_classes(folder)) {
    const auto found = std::find(classes.begin(), classes.end(), name);
    if (found == classes.end())
      fail_data("{} has the class '{}', which is none of {}", folder, name, brief_list(classes));
    positions.push_back(static_cast<std::int32_t>(found - classes.begin()));
  }
  return positions;
}

data::Dataset pictures_in(const std::string& folder, const data::ImageFolderOptions& options,
                          const std::vector<std::string>& classes) {
  const data::Dataset pictures = data::image_folder(folder, options);
  if (data::image_classes(folder) == classes) return pictures;
  return pictures.map([positions = class_positions(folder, classes)](const data::Example& example) {
    return data::Example{example[0], positions[example[1].item<std::int32_t>()]};
  });
}

}  // namespace

Examples picture_examples(const Model& model, const DataSources& from, const Sampling& sampling,
                          const DataSchema& known) {
  const PictureFeed feed = batch_feed(model, known.pictures_for(from.picture), "--images");
  const data::ImageFolderOptions sorted = folder_options(feed.preparation());
  data::ImageFolderOptions shuffled = sorted;
  shuffled.shuffle_seed = sampling.split_seed;

  const std::vector<std::string> found = data::image_classes(from.images);
  const auto is_known = [&](const std::string& name) { return std::ranges::count(known.classes, name) > 0; };
  const bool keeps_known =
      !known.classes.empty() && (sampling.only_known_classes || std::all_of(found.begin(), found.end(), is_known));
  const std::vector<std::string>& classes = keeps_known ? known.classes : found;
  Examples examples{
      .training = pictures_in(from.images, sampling.shuffle_seed || sampling.split > 0 ? shuffled : sorted, classes),
      .names = {.classes = classes, .pictures = feed.options()},
      .inputs = [feed](const data::Example& batch) { return Tensors{feed.arrange(batch[0])}; },
      .source = from.images};
  // The default depends on the input's type, which a graph model may hold as another.
  examples.names.pictures->offset = sorted.offset;
  const std::vector<std::int32_t> positions = class_positions(from.images, classes);
  for (std::size_t i = 0; i < found.size(); ++i) {
    examples.class_counts[positions[i]] =
        std::ssize(data::image_files((std::filesystem::path(from.images) / found[i]).string()));
  }

  const std::int64_t count = examples.training.size().value_or(0);
  const std::int64_t held = held_out_count(count, sampling.split);
  require_both_parts(count, held, sampling, from.images);
  if (held > 0) {
    // One shuffled order for all epochs, so that the two parts never mix.
    const data::Dataset fixed([all = examples.training](std::uint64_t) { return all.read(0); }, count);
    examples.validation = fixed.take(held);
    examples.training = fixed.skip(held);
    if (sampling.shuffle_seed)
      examples.training = examples.training.shuffle({.buffer_size = count, .seed = sampling.shuffle_seed});
  }
  if (!from.validation_images.empty()) examples.validation = pictures_in(from.validation_images, sorted, classes);
  return examples;
}

}  // namespace weft::cli

#include <algorithm>
#include <filesystem>
#include <memory>

#include "core/check.h"
#include "core/text.h"
#include "data/image_folder.h"
#include "data/labels.h"
#include "data/shuffling.h"
#include "data/stream.h"
#include "data/text.h"
#include "io/file.h"
#include "weft/data.h"

namespace weft::data {
namespace {

namespace fs = std::filesystem;

struct LabelledImage {
  std::string path;
  std::int32_t label;
};

/// What operating systems and tools leave among the user's own files.
bool is_clutter(const fs::path& path) {
  const std::string name = path.filename().string();
  return name.starts_with('.') || name == "__MACOSX";
}

bool is_image_name(const fs::path& path) {
  const std::string extension = lower_case(path.extension().string());
  return extension == ".jpg" || extension == ".jpeg" || extension == ".png" || extension == ".bmp" ||
         extension == ".gif";
}

Example load_example(const LabelledImage& image, std::size_t classes, const ImageFolderOptions& options) {
  const PictureOptions preparing{options.height, options.width, options.channels, options.scale,
                                 options.offset, options.crop,  options.antialias};
  const Tensor scaled = picture(io::read_file(image.path).view, preparing, image.path);
  scaled.data();  // Computed now, so that a batch does not hold its full-size pictures.
  return {scaled, options.one_hot ? one_hot_label(image.label, classes) : Tensor(image.label)};
}

}  // namespace

std::vector<std::string> image_files(const std::string& folder) {
  std::vector<std::string> paths;
  std::error_code error;
  for (fs::recursive_directory_iterator it(folder, error), end; !error && it != end; it.increment(error)) {
    if (is_clutter(it->path())) {
      it.disable_recursion_pending();
    } else if (is_image_name(it->path()) && !it->is_directory()) {
      paths.push_back(it->path().string());
    }
  }
  if (error) fail("{}: {}", folder, error.message());
  std::sort(paths.begin(), paths.end());
  return paths;
}

std::vector<std::string> image_classes(const std::string& folder) {
  std::vector<std::string> classes;
  std::error_code error;
  for (fs::directory_iterator it(folder, error), end; !error && it != end; it.increment(error)) {
    if (it->is_directory() && !is_clutter(it->path())) classes.push_back(it->path().filename().string());
  }
  const Check check{folder};
  check(!error, "{}", error.message());
  check(!classes.empty(), "it must hold one folder of images for each class, but holds no folders");
  std::sort(classes.begin(), classes.end());
  return classes;
}

Dataset image_folder(const std::string& folder, const ImageFolderOptions& options) {
  Check{"image_folder"}(options.height > 0 && options.width > 0, "height and width must be positive, got {} and {}",
                        options.height, options.width);
  const std::vector<std::string> classes = image_classes(folder);
  const auto images = std::make_shared<std::vector<LabelledImage>>();
  for (std::int32_t label = 0; label < std::ssize(classes); ++label) {
    const std::string own = (fs::path(folder) / classes[label]).string();
    std::vector<std::string> paths = image_files(own);
    if (paths.empty()) fail("{}: this class has no JPEG, PNG, BMP or GIF images", own);
    for (std::string& path : paths) images->push_back({std::move(path), label});
  }
  const auto open = [images, options, count = classes.size()](std::uint64_t pass) -> Reader {
    std::vector<std::int32_t> order;
    if (options.shuffle_seed) order = Shuffler(*options.shuffle_seed, pass).permutation(images->size());
    return reader_of([images, options, count, order = std::move(order),
                      next = std::size_t{0}](const Demand&) mutable -> std::optional<PendingExample> {
      if (next == images->size()) return std::nullopt;
      const std::size_t position = order.empty() ? next : order[next];
      ++next;
      return PendingExample{
          [images, options, count, position] { return load_example((*images)[position], count, options); }};
    });
  };
  return Dataset(open, std::ssize(*images));
}

}  // namespace weft::data

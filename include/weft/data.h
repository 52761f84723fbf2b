// Datasets: lazy sequences of examples that stream from their source.
#pragma once

#include <cstdint>
#include <functional>
#include <iterator>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "weft/tensor.h"

namespace weft::data {

/// One element of a dataset. For training it holds the inputs, then the targets, then any sample weights.
struct Example : Tensors {
  using Tensors::Tensors;
  Example(Tensors tensors) : Tensors(std::move(tensors)) {}

  /// Lets `auto [x, y] = example` unpack a pair. Throws if there are not exactly two tensors.
  template <std::size_t I>
  Tensor get() const {
    return of_pair(I);
  }

 private:
  const Tensor& of_pair(std::size_t index) const;
};

/// One pass over a dataset. Each call gives the next example, and nothing at the end.
using Reader = std::function<std::optional<Example>()>;

struct ShuffleOptions {
  /// Examples are drawn from a window of this many. One as large as the dataset shuffles it fully.
  std::int64_t buffer_size = 10'000;
  /// Left out, it comes from the global random stream.
  std::optional<std::uint64_t> seed = {};
  bool reshuffle_each_iteration = true;
};

struct BatchOptions {
  /// False drops a last batch that is not full.
  bool small_last_batch = true;
};

struct MapOptions {
  /// For a function of batches: promises that each row of its result depends on that row of its argument alone. In a
  /// job of several ranks it then gets only its rank's rows, and the others are never decoded.
  bool row_wise = false;
};

/// A recipe for a sequence of examples. It is a cheap value, and can be read any number of times.
class Dataset {
 public:
  /// The `size()` of a dataset that repeats for ever.
  static constexpr std::int64_t kEndless = INT64_MAX;

  /// `open` starts a pass. Its argument numbers the pass, so that a shuffled order can be both new and repeatable.
  explicit Dataset(std::function<Reader(std::uint64_t pass)> open, std::optional<std::int64_t> size = {});

  /// The number of examples, if it is known without reading them.
  std::optional<std::int64_t> size() const { return size_; }

  /// When several ranks train, each calls a `transform` that comes before `batch` only on its own examples.
  Dataset map(std::function<Example(const Example&)> transform, const MapOptions& options = {}) const;
  Dataset filter(std::function<bool(const Example&)> keep) const;
  /// As `filter`, but by position in the pass, from 0. The rows or pictures that it drops are not decoded.
  Dataset select(std::function<bool(std::int64_t position)> keep) const;
  Dataset shuffle(const ShuffleOptions& options = {}) const;
  /// Stacks `batch_size` examples along a new first axis.
  Dataset batch(std::int64_t batch_size, const BatchOptions& options = {}) const;
  /// A negative count takes all.
  Dataset take(std::int64_t count) const;
  /// A negative count skips all.
  Dataset skip(std::int64_t count) const;
  /// A negative count repeats for ever.
  Dataset repeat(std::int64_t count = -1) const;
  Dataset concatenate(const Dataset& other) const;
  /// Reads and computes up to `buffer_size` examples ahead, on a thread of its own.
  Dataset prefetch(std::int64_t buffer_size = 2) const;

  /// Starts the next pass.
  Reader read() const;
  /// Starts the pass with this number. Equal numbers give equal orders.
  Reader read(std::uint64_t pass) const { return open_(pass); }
  std::vector<Example> to_vector() const;

  class Iterator {
   public:
    using value_type = Example;
    using difference_type = std::ptrdiff_t;

    explicit Iterator(Reader reader) : reader_(std::move(reader)), current_(reader_()) {}
    const Example& operator*() const { return *current_; }
    Iterator& operator++() {
      current_ = reader_();
      return *this;
    }
    bool operator==(std::default_sentinel_t) const { return !current_; }

   private:
    Reader reader_;
    std::optional<Example> current_;
  };
  Iterator begin() const { return Iterator(read()); }
  std::default_sentinel_t end() const { return {}; }

 private:
  std::function<Reader(std::uint64_t)> open_;
  std::optional<std::int64_t> size_;
  std::function<std::uint64_t()> next_pass_;
};

Dataset array(std::vector<Example> examples);
/// Example i holds row i of each tensor.
Dataset slices(const Tensors& tensors);
/// `start` is called at the beginning of each pass.
Dataset generator(std::function<Reader()> start);
/// Each example holds the tensors of one example from each dataset. It ends with the shortest.
Dataset zip(const std::vector<Dataset>& datasets);

/// One string scalar for each line, without its line ending.
Dataset text_lines(const std::string& path);

struct CsvOptions {
  /// The columns to predict. With none, an example holds only the features.
  std::vector<std::string> labels = {};
  /// The input columns, in this order. With none, they are all that are not labels.
  std::vector<std::string> features = {};
  /// If set, the one label column holds these names, and a label is the position of its name.
  std::vector<std::string> classes = {};
  /// False if the first row is already data. The columns are then named by `column_names`, or "0", "1" and so on.
  bool has_header = true;
  /// Replaces the names in the header.
  std::vector<std::string> column_names = {};
  /// 0 finds it from the file: a comma, a semicolon, a tab or a bar.
  char delimiter = 0;
  /// '.' or ','. 0 finds it from the file, and refuses a file whose numbers can be read both ways.
  char decimal_mark = 0;
  /// The value for an empty or missing cell, such as "NA". Without it, such a cell is an error.
  std::optional<float> missing_value = {};
};

/// For each row, the features as float32 [features] and then the labels as float32 [labels].
Dataset csv(const std::string& path, const CsvOptions& options = {});
/// For each row, all its cells as string [columns].
Dataset csv_rows(const std::string& path, const CsvOptions& options = {});
std::vector<std::string> csv_columns(const std::string& path, const CsvOptions& options = {});
/// The columns that have no number in their first 200 rows, such as names and remarks.
std::vector<std::string> csv_text_columns(const std::string& path, const CsvOptions& options = {});
/// The sorted distinct names in the one label column, for `CsvOptions::classes`. Empty if it holds numbers.
std::vector<std::string> csv_classes(const std::string& path, const CsvOptions& options);

/// The rows of an IDX file, which may be gzipped. Integers become int32, and other numbers float32.
Dataset idx(const std::string& path);

struct MnistOptions {
  /// Reads the t10k-* files, not the train-* ones.
  bool test = false;
};

/// The IDX files of MNIST or Fashion-MNIST: a float32 [28,28,1] image in [0, 1], and a one-hot float32 [10] label.
Dataset mnist(const std::string& folder, const MnistOptions& options = {});

struct PictureOptions {
  /// 0 keeps the picture's own.
  std::int64_t height = 0;
  std::int64_t width = 0;
  int channels = 3;
  /// A pixel from 0 to 255 becomes `pixel * scale + offset`.
  float scale = 1.0f / 255;
  float offset = 0;
  /// Keeps the proportions, and cuts off the edges that do not fit.
  bool crop = false;
  /// Averages along an axis that shrinks by more than half. False always samples bilinearly, as Keras's loader does.
  bool antialias = true;
};

/// The bytes of a picture file as float32 [height, width, channels], upright, just as `image_folder` gives them.
Tensor picture(std::string_view bytes, const PictureOptions& options, std::string_view source = "picture");

struct ImageFolderOptions {
  std::int64_t height = 0;
  std::int64_t width = 0;
  int channels = 3;
  /// A pixel from 0 to 255 becomes `pixel * scale + offset`.
  float scale = 1.0f / 255;
  float offset = 0;
  /// False gives the class as an int32 scalar.
  bool one_hot = true;
  /// If set, each pass takes the files in a new order that follows from this seed. If not, they come sorted.
  std::optional<std::uint64_t> shuffle_seed = {};
  /// As in `PictureOptions`.
  bool crop = false;
  bool antialias = true;
};

/// The images in `folder/<class>/`: a float32 [height, width, channels] image, and a one-hot float32 [classes] label.
Dataset image_folder(const std::string& folder, const ImageFolderOptions& options);
/// The names of the classes, in the order of their labels.
std::vector<std::string> image_classes(const std::string& folder);

}  // namespace weft::data

template <>
struct std::tuple_size<weft::data::Example> : std::integral_constant<std::size_t, 2> {};
template <std::size_t I>
struct std::tuple_element<I, weft::data::Example> {
  using type = weft::Tensor;
};

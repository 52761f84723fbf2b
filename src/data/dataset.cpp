// Datasets from memory, and the steps that make one dataset from others.
#include <algorithm>
#include <atomic>
#include <memory>

#include "core/check.h"
#include "data/rows.h"
#include "data/shuffling.h"
#include "engine/random_scope.h"
#include "weft/data.h"
#include "weft/ops/shape.h"

namespace weft::data {
namespace {

using Next = std::optional<Example>;
using Size = std::optional<std::int64_t>;

/// A reader that is not called again once it has ended.
Reader fused(Reader reader) {
  return [reader = std::move(reader)]() mutable -> Next {
    Next example = reader ? reader() : std::nullopt;
    if (!example) reader = nullptr;
    return example;
  };
}

Next next_batch(const Reader& reader, std::int64_t batch_size, const BatchOptions& options) {
  std::vector<Tensors> columns;
  std::int64_t count = 0;
  for (; count < batch_size; ++count) {
    Next example = reader();
    if (!example) break;
    if (count == 0) columns.resize(example->size());
    Check{"batch"}(example->size() == columns.size(), "one example holds {} tensors, and another {}", columns.size(),
                   example->size());
    for (std::size_t i = 0; i < columns.size(); ++i) columns[i].push_back(std::move((*example)[i]));
  }
  if (count == 0 || (count < batch_size && !options.small_last_batch)) return std::nullopt;
  Example batch;
  for (const Tensors& column : columns) batch.push_back(join_rows(column));
  return batch;
}

}  // namespace

const Tensor& Example::of_pair(std::size_t index) const {
  Check{"dataset"}(size() == 2, "an example of {} tensors cannot be unpacked as a pair", size());
  return (*this)[index];
}

Dataset::Dataset(std::function<Reader(std::uint64_t)> open, Size size)
    : open_([open = std::move(open)](std::uint64_t pass) { return fused(open(pass)); }),
      size_(size),
      next_pass_([passes = std::make_shared<std::atomic<std::uint64_t>>()] { return (*passes)++; }) {}

Reader Dataset::read() const { return read(next_pass_()); }

std::vector<Example> Dataset::to_vector() const {
  Check{"to_vector"}(size_ != kEndless, "the dataset has no end. Use take() first");
  std::vector<Example> examples;
  for (const Example& example : *this) examples.push_back(example);
  return examples;
}

Dataset Dataset::map(std::function<Example(const Example&)> transform) const {
  const auto open = [source = open_, transform = std::move(transform)](std::uint64_t pass) -> Reader {
    return [reader = source(pass), transform]() -> Next {
      const Next example = reader();
      return example ? Next(transform(*example)) : std::nullopt;
    };
  };
  return Dataset(open, size_);
}

Dataset Dataset::filter(std::function<bool(const Example&)> keep) const {
  const auto open = [source = open_, keep = std::move(keep)](std::uint64_t pass) -> Reader {
    return [reader = source(pass), keep] {
      Next example = reader();
      while (example && !keep(*example)) example = reader();
      return example;
    };
  };
  return Dataset(open, size_ == kEndless ? size_ : std::nullopt);
}

Dataset Dataset::shuffle(const ShuffleOptions& options) const {
  Check{"shuffle"}(options.buffer_size > 0, "buffer_size must be positive, got {}", options.buffer_size);
  const auto open = [source = open_, options, seed = seed_or_draw(options.seed)](std::uint64_t pass) -> Reader {
    // `fit` gives each pass a stream, which all ranks and a resumed run share, as they do not share `seed`.
    const bool from_stream = !options.seed && options.reshuffle_each_iteration && RandomScope::is_open();
    const std::uint64_t pass_seed = from_stream ? seed_or_draw({}) : seed;
    return [reader = source(pass), capacity = options.buffer_size, window = std::vector<Example>(),
            shuffler = Shuffler(pass_seed, options.reshuffle_each_iteration ? pass : 0)]() mutable -> Next {
      while (std::ssize(window) < capacity) {
        Next example = reader();
        if (!example) break;
        window.push_back(std::move(*example));
      }
      if (window.empty()) return std::nullopt;
      std::swap(window[shuffler.below(window.size())], window.back());
      Example drawn = std::move(window.back());
      window.pop_back();
      return drawn;
    };
  };
  return Dataset(open, size_);
}

Dataset Dataset::batch(std::int64_t batch_size, const BatchOptions& options) const {
  Check{"batch"}(batch_size > 0, "the batch size must be positive, got {}", batch_size);
  Size size = size_;
  if (size && size != kEndless) size = *size / batch_size + (options.small_last_batch && *size % batch_size != 0);
  const auto open = [source = open_, batch_size, options](std::uint64_t pass) -> Reader {
    return [reader = source(pass), batch_size, options] { return next_batch(reader, batch_size, options); };
  };
  return Dataset(open, size);
}

Dataset Dataset::take(std::int64_t count) const {
  if (count < 0) return *this;
  const auto open = [source = open_, count](std::uint64_t pass) -> Reader {
    return [reader = source(pass), left = count]() mutable { return left-- > 0 ? reader() : std::nullopt; };
  };
  return Dataset(open, size_ ? Size(std::min(*size_, count)) : std::nullopt);
}

Dataset Dataset::skip(std::int64_t count) const {
  if (count < 0) return take(0);
  const auto open = [source = open_, count](std::uint64_t pass) -> Reader {
    return [reader = source(pass), left = count]() mutable {
      while (left > 0 && reader()) --left;
      return reader();
    };
  };
  return Dataset(open, size_ && size_ != kEndless ? Size(std::max<std::int64_t>(*size_ - count, 0)) : size_);
}

Dataset Dataset::repeat(std::int64_t count) const {
  if (count < 0) count = kEndless;
  if (count == 0 || size_ == 0) return take(0);
  const auto open = [source = open_, count](std::uint64_t pass) -> Reader {
    return [source, reader = source(pass), left = count - 1, passes = Shuffler(pass, 0)]() mutable {
      Next example = reader();
      if (example || left-- == 0) return example;
      // An empty source ends here, and so does not spin for ever.
      reader = source(passes.next());
      return reader();
    };
  };
  if (count == kEndless || (size_ && *size_ > kEndless / count)) return Dataset(open, kEndless);
  return Dataset(open, size_ ? Size(*size_ * count) : std::nullopt);
}

Dataset Dataset::concatenate(const Dataset& other) const {
  const auto open = [first = open_, second = other.open_](std::uint64_t pass) -> Reader {
    return [reader = first(pass), second, pass, switched = false]() mutable {
      Next example = reader();
      if (example || std::exchange(switched, true)) return example;
      reader = second(pass);
      return reader();
    };
  };
  if (size_ == kEndless || other.size_ == kEndless) return Dataset(open, kEndless);
  return Dataset(open, size_ && other.size_ ? Size(std::min(*size_, kEndless - *other.size_) + *other.size_) : Size());
}

Dataset array(std::vector<Example> examples) {
  const std::int64_t size = std::ssize(examples);
  const auto open = [all = std::make_shared<const std::vector<Example>>(std::move(examples))](std::uint64_t) -> Reader {
    return [all, next = std::size_t{0}]() mutable { return next < all->size() ? Next((*all)[next++]) : std::nullopt; };
  };
  return Dataset(open, size);
}

Dataset slices(const Tensors& tensors) {
  const std::int64_t size = row_count("slices", tensors);
  const auto open = [tensors, size](std::uint64_t) -> Reader {
    return [tensors, size, row = std::int32_t{0}]() mutable -> Next {
      if (row == size) return std::nullopt;
      Example example;
      for (const Tensor& x : tensors) example.push_back(reshape(pick_rows(x, {&row, 1}), x.shape().drop_first(1)));
      ++row;
      return example;
    };
  };
  return Dataset(open, size);
}

Dataset generator(std::function<Reader()> start) {
  return Dataset([start = std::move(start)](std::uint64_t) { return start(); });
}

Dataset zip(const std::vector<Dataset>& datasets) {
  Check{"zip"}(!datasets.empty(), "there are no datasets");
  Size size = Dataset::kEndless;
  for (const Dataset& dataset : datasets) {
    size = size && dataset.size() ? Size(std::min(*size, *dataset.size())) : std::nullopt;
  }
  const auto open = [datasets](std::uint64_t pass) -> Reader {
    std::vector<Reader> readers;
    for (const Dataset& dataset : datasets) readers.push_back(dataset.read(pass));
    return [readers = std::move(readers)]() -> Next {
      Example joined;
      for (const Reader& reader : readers) {
        const Next example = reader();
        if (!example) return std::nullopt;
        joined.insert(joined.end(), example->begin(), example->end());
      }
      return joined;
    };
  };
  return Dataset(open, size);
}

}  // namespace weft::data

// Datasets from memory, and the steps that make one dataset from others.
#include <algorithm>
#include <atomic>
#include <memory>

#include "core/check.h"
#include "data/rows.h"
#include "data/shuffling.h"
#include "data/stream.h"
#include "engine/random_scope.h"
#include "weft/data.h"
#include "weft/ops/shape.h"

namespace weft::data {
namespace {

using Next = std::optional<PendingExample>;
using Size = std::optional<std::int64_t>;

/// A reader that is not called again once it has ended.
Reader fused(Reader reader) {
  return reader_of([stream = stream_of(std::move(reader))](const Demand& demand) mutable -> Next {
    Next example = stream ? stream(demand) : std::nullopt;
    if (!example) stream = nullptr;
    return example;
  });
}

Example stack_examples(std::span<const PendingExample> examples) {
  std::vector<Tensors> columns;
  for (const PendingExample& pending : examples) {
    Example example = pending.load();
    if (&pending == examples.data()) columns.resize(example.size());
    Check{"batch"}(example.size() == columns.size(), "one example holds {} tensors, and another {}", columns.size(),
                   example.size());
    for (std::size_t i = 0; i < columns.size(); ++i) columns[i].push_back(std::move(example[i]));
  }
  Example batch;
  for (const Tensors& column : columns) batch.push_back(join_rows(column));
  return batch;
}

Next next_batch(const Stream& stream, const Demand& demand, std::int64_t batch_size, const BatchOptions& options) {
  std::vector<PendingExample> examples;
  while (std::ssize(examples) < batch_size) {
    Next example = stream({demand.kind == Demand::kAll ? Demand::kAll : Demand::kSomeExamples});
    if (!example) break;
    examples.push_back(std::move(*example));
  }
  const std::int64_t count = std::ssize(examples);
  if (count == 0 || (count < batch_size && !options.small_last_batch)) return std::nullopt;
  return PendingExample{[examples = std::move(examples), own = demand.shard.rows_of(count)] {
                          return stack_examples(std::span(examples).subspan(own.first, own.count));
                        },
                        demand.kind == Demand::kSomeRows ? Size(count) : std::nullopt};
}

Next next_of_each(const std::vector<Stream>& streams, const Demand& demand) {
  std::vector<PendingExample> parts;
  for (const Stream& stream : streams) {
    Next part = stream(demand);
    if (!part) return std::nullopt;
    parts.push_back(std::move(*part));
  }
  // If one part of a batch is only a shard, the rest must match it.
  Size whole_rows;
  for (const PendingExample& part : parts) whole_rows = part.whole_rows ? part.whole_rows : whole_rows;
  for (std::size_t i = 0; whole_rows && i < parts.size(); ++i) {
    parts[i] = std::move(parts[i]).only_rows_of(demand.shard, "zip");
    Check{"zip"}(parts[i].whole_rows == whole_rows, "one batch has {} rows, and another {}", *whole_rows,
                 parts[i].whole_rows.value_or(0));
  }
  auto load = [parts = std::move(parts)] {
    Example joined;
    for (const PendingExample& part : parts) {
      const Example example = part.load();
      joined.insert(joined.end(), example.begin(), example.end());
    }
    return joined;
  };
  return PendingExample{std::move(load), whole_rows};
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

Dataset Dataset::filter(std::function<bool(const Example&)> keep) const {
  const auto open = [source = open_, keep = std::move(keep)](std::uint64_t pass) -> Reader {
    return [reader = source(pass), keep] {
      std::optional<Example> example = reader();
      while (example && !keep(*example)) example = reader();
      return example;
    };
  };
  return Dataset(open, size_ == kEndless ? size_ : std::nullopt);
}

Dataset Dataset::select(std::function<bool(std::int64_t)> keep) const {
  const auto open = [source = open_, keep = std::move(keep)](std::uint64_t pass) {
    return reader_of(
        [stream = stream_of(source(pass)), keep, position = std::int64_t{0}](const Demand& demand) mutable {
          Next example = stream(demand);
          while (example && !keep(position++)) example = stream(demand);
          return example;
        });
  };
  return Dataset(open, size_ == kEndless ? size_ : std::nullopt);
}

Dataset Dataset::shuffle(const ShuffleOptions& options) const {
  Check{"shuffle"}(options.buffer_size > 0, "buffer_size must be positive, got {}", options.buffer_size);
  const auto open = [source = open_, options, seed = seed_or_draw(options.seed)](std::uint64_t pass) -> Reader {
    // Under `fit`, the order comes from the run's random stream, so that all ranks and a resumed run agree on it.
    const bool from_stream = !options.seed && options.reshuffle_each_iteration && RandomScope::is_open();
    const std::uint64_t pass_seed = from_stream ? seed_or_draw({}) : seed;
    const Shuffler first(pass_seed, options.reshuffle_each_iteration ? pass : 0);
    return reader_of([stream = stream_of(source(pass)), capacity = options.buffer_size, shuffler = first,
                      window = std::vector<PendingExample>()](const Demand& demand) mutable -> Next {
      while (std::ssize(window) < capacity) {
        Next example = stream(demand);
        if (!example) break;
        window.push_back(std::move(*example));
      }
      if (window.empty()) return std::nullopt;
      std::swap(window[shuffler.below(window.size())], window.back());
      PendingExample drawn = std::move(window.back());
      window.pop_back();
      return drawn;
    });
  };
  return Dataset(open, size_);
}

Dataset Dataset::batch(std::int64_t batch_size, const BatchOptions& options) const {
  Check{"batch"}(batch_size > 0, "the batch size must be positive, got {}", batch_size);
  Size size = size_;
  if (size && size != kEndless) size = *size / batch_size + (options.small_last_batch && *size % batch_size != 0);
  const auto open = [source = open_, batch_size, options](std::uint64_t pass) -> Reader {
    return reader_of([stream = stream_of(source(pass)), batch_size, options](const Demand& demand) {
      return next_batch(stream, demand, batch_size, options);
    });
  };
  return Dataset(open, size);
}

Dataset Dataset::take(std::int64_t count) const {
  if (count < 0) return *this;
  const auto open = [source = open_, count](std::uint64_t pass) -> Reader {
    return reader_of([stream = stream_of(source(pass)), left = count](const Demand& demand) mutable {
      return left-- > 0 ? stream(demand) : std::nullopt;
    });
  };
  return Dataset(open, size_ ? Size(std::min(*size_, count)) : std::nullopt);
}

Dataset Dataset::skip(std::int64_t count) const {
  if (count < 0) return take(0);
  const auto open = [source = open_, count](std::uint64_t pass) -> Reader {
    return reader_of([stream = stream_of(source(pass)), left = count](const Demand& demand) mutable {
      while (left > 0 && stream(demand)) --left;
      return stream(demand);
    });
  };
  return Dataset(open, size_ && size_ != kEndless ? Size(std::max<std::int64_t>(*size_ - count, 0)) : size_);
}

Dataset Dataset::repeat(std::int64_t count) const {
  if (count < 0) count = kEndless;
  if (count == 0 || size_ == 0) return take(0);
  const auto open = [source = open_, count](std::uint64_t pass) -> Reader {
    return reader_of([source, stream = stream_of(source(pass)), left = count - 1,
                      passes = Shuffler(pass, 0)](const Demand& demand) mutable {
      Next example = stream(demand);
      if (example || left-- == 0) return example;
      // An empty source ends here, and so does not spin for ever.
      stream = stream_of(source(passes.next()));
      return stream(demand);
    });
  };
  if (count == kEndless || (size_ && *size_ > kEndless / count)) return Dataset(open, kEndless);
  return Dataset(open, size_ ? Size(*size_ * count) : std::nullopt);
}

Dataset Dataset::concatenate(const Dataset& other) const {
  const auto open = [first = open_, second = other.open_](std::uint64_t pass) -> Reader {
    return reader_of([stream = stream_of(first(pass)), second, pass, switched = false](const Demand& demand) mutable {
      Next example = stream(demand);
      if (example || std::exchange(switched, true)) return example;
      stream = stream_of(second(pass));
      return stream(demand);
    });
  };
  if (size_ == kEndless || other.size_ == kEndless) return Dataset(open, kEndless);
  return Dataset(open, size_ && other.size_ ? Size(std::min(*size_, kEndless - *other.size_) + *other.size_) : Size());
}

Dataset array(std::vector<Example> examples) {
  const std::int64_t size = std::ssize(examples);
  const auto open = [all = std::make_shared<const std::vector<Example>>(std::move(examples))](std::uint64_t) -> Reader {
    return [all, next = std::size_t{0}]() mutable {
      return next < all->size() ? std::optional((*all)[next++]) : std::nullopt;
    };
  };
  return Dataset(open, size);
}

Dataset slices(const Tensors& tensors) {
  const std::int64_t size = row_count("slices", tensors);
  const auto open = [all = std::make_shared<const Tensors>(tensors), size](std::uint64_t) {
    return reader_of([all, size, next = std::int32_t{0}](const Demand&) mutable -> Next {
      if (next == size) return std::nullopt;
      return PendingExample{[all, row = next++] {
        Example example;
        for (const Tensor& x : *all) example.push_back(reshape(pick_rows(x, {&row, 1}), x.shape().drop_first(1)));
        return example;
      }};
    });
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
    std::vector<Stream> streams;
    for (const Dataset& dataset : datasets) streams.push_back(stream_of(dataset.read(pass)));
    return reader_of([streams = std::move(streams)](const Demand& demand) { return next_of_each(streams, demand); });
  };
  return Dataset(open, size);
}

}  // namespace weft::data

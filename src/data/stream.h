// A pass over a dataset, as its steps see it. They hand on examples before these are decoded, so that what is skipped,
// or belongs to another rank, costs next to nothing.
#pragma once

#include <functional>
#include <optional>

#include "data/rows.h"
#include "weft/data.h"

namespace weft::data {

/// How much of its examples a stream's reader will use. It is the same all through a pass.
struct Demand {
  enum Kind : std::uint8_t { kAll, kSomeExamples, kSomeRows };

  Kind kind = kAll;
  /// For `kSomeRows`, where the examples are batches.
  Shard shard = {};
};

/// An example that has its place in the order, but may still have to be read or computed.
struct PendingExample {
  /// To be called at most once. It does not depend on which others are loaded, or when.
  std::function<Example()> load;
  /// Set if `load` gives only the demanded rows, of a batch of this many.
  std::optional<std::int64_t> whole_rows = {};

  static PendingExample of(Example example);
  /// This batch, cut down to the rows of `shard` if it is not so already. Errors begin with `subject`.
  PendingExample only_rows_of(Shard shard, std::string_view subject) &&;
};

using Stream = std::function<std::optional<PendingExample>(const Demand&)>;

/// A reader that `stream_of` turns back into this stream, even after it has passed through a user's code.
Reader reader_of(Stream stream);
Stream stream_of(Reader reader);

}  // namespace weft::data

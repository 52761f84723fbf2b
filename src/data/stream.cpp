#include "data/stream.h"

namespace weft::data {
namespace {

struct StreamReader {
  Stream stream;

  std::optional<Example> operator()() const {
    const std::optional<PendingExample> example = stream({});
    return example ? std::optional(example->load()) : std::nullopt;
  }
};

}  // namespace

PendingExample PendingExample::of(Example example) {
  return {[example = std::move(example)]() mutable { return std::move(example); }};
}

PendingExample PendingExample::only_rows_of(Shard shard, std::string_view subject) && {
  if (whole_rows) return std::move(*this);
  Example batch = load();
  const std::int64_t rows = row_count(subject, batch);
  const RowSpan own = shard.rows_of(rows);
  for (Tensor& x : batch) x = row_range(x, own.first, own.count);
  return {of(std::move(batch)).load, rows};
}

Reader reader_of(Stream stream) { return StreamReader{std::move(stream)}; }

Stream stream_of(Reader reader) {
  if (auto* const own = reader.target<StreamReader>()) return std::move(own->stream);
  return [reader = std::move(reader)](const Demand&) -> std::optional<PendingExample> {
    std::optional<Example> example = reader ? reader() : std::nullopt;
    if (!example) return std::nullopt;
    return PendingExample::of(std::move(*example));
  };
}

}  // namespace weft::data

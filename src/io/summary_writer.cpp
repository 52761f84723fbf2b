// An event file is a run of TFRecords, each of which holds one `Event` message of TensorFlow's event.proto.
#include "weft/summary_writer.h"

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <mutex>
#include <protozero/pbf_writer.hpp>
#include <utility>

#include "core/check.h"
#include "io/atomic_file.h"
#include "io/checksum.h"
#include "io/file.h"
#include "io/url.h"

namespace weft::io {
namespace {

enum EventField : protozero::pbf_tag_type { kEventWallTime = 1, kEventStep = 2, kEventVersion = 3, kEventSummary = 5 };
enum ValueField : protozero::pbf_tag_type { kValueTag = 1, kValueScalar = 2, kValueTensor = 8, kValueMetadata = 9 };
enum MetadataField : protozero::pbf_tag_type { kMetadataPlugin = 1, kMetadataDescription = 3 };
enum TensorField : protozero::pbf_tag_type { kTensorDtype = 1, kTensorShape = 2, kTensorDoubles = 6 };

template <class T>
std::string_view bytes_of_number(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

double seconds_since_epoch() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

std::string message_of(protozero::pbf_tag_type field, std::string_view bytes) {
  std::string message;
  protozero::pbf_writer(message).add_bytes(field, bytes.data(), bytes.size());
  return message;
}

/// `value` holds the field with the data.
std::string summary_event(std::string value, std::string_view plugin, std::string_view tag, std::int64_t step,
                          std::string_view description) {
  value += message_of(kValueTag, tag);
  value += message_of(kValueMetadata, message_of(kMetadataPlugin, message_of(1, plugin)) +
                                          message_of(kMetadataDescription, description));
  std::string event = message_of(kEventSummary, message_of(1, value));
  protozero::pbf_writer(event).add_int64(kEventStep, step);
  return event;
}

/// A row of lower edge, upper edge and count for each bucket.
std::vector<double> histogram_rows(const Tensor& tensor, int buckets) {
  std::vector<double> values;
  if (tensor.dtype() == DType::Int32) {
    values.assign(tensor.data<std::int32_t>().begin(), tensor.data<std::int32_t>().end());
  } else {
    values.assign(tensor.data().begin(), tensor.data().end());
  }
  std::erase_if(values, [](double value) { return !std::isfinite(value); });
  if (values.empty()) return {};
  const auto [lowest, highest] = std::minmax_element(values.begin(), values.end());
  const double low = *lowest;
  if (low == *highest) return {low - 0.5, low + 0.5, static_cast<double>(values.size())};

  const double width = (*highest - low) / buckets;
  std::vector<double> rows;
  for (int i = 0; i < buckets; ++i) rows.insert(rows.end(), {low + i * width, low + (i + 1) * width, 0});
  for (const double value : values) ++rows[3 * std::min<std::size_t>((value - low) / width, buckets - 1) + 2];
  return rows;
}

std::string matrix_message(const std::vector<double>& values, std::int64_t columns) {
  constexpr int kDoubleDtype = 2;
  std::string shape;
  for (const std::int64_t size : {std::ssize(values) / columns, columns}) {
    std::string dim;
    protozero::pbf_writer(dim).add_int64(1, size);
    shape += message_of(2, dim);
  }
  std::string tensor = message_of(kTensorShape, shape);
  protozero::pbf_writer writer(tensor);
  writer.add_enum(kTensorDtype, kDoubleDtype);
  writer.add_packed_double(kTensorDoubles, values.begin(), values.end());
  return tensor;
}

}  // namespace

class SummaryWriter::File {
 public:
  explicit File(std::string name) : path(std::move(name)) {
    require_success(file_.open(path, platform::File::Mode::Create), path, "write the file");
  }
  /// A destructor must not throw, so a program that wants to see a failure calls `flush`.
  ~File() { file_.write(waiting_); }

  void append(std::string event) {
    protozero::pbf_writer(event).add_double(kEventWallTime, seconds_since_epoch());
    std::string record(bytes_of_number(std::uint64_t{event.size()}));
    record += bytes_of_number(masked_crc32c(record));
    record.append(event).append(bytes_of_number(masked_crc32c(event)));
    const std::lock_guard lock(mutex_);
    waiting_ += record;
    if (waiting_.size() >= kMostWaitingBytes) write_waiting();
  }

  void flush() {
    const std::lock_guard lock(mutex_);
    write_waiting();
  }

  const std::string path;

 private:
  static constexpr std::size_t kMostWaitingBytes = 4096;

  void write_waiting() { require_success(file_.write(std::exchange(waiting_, {})), path, "write the file"); }

  platform::File file_;
  std::mutex mutex_;
  std::string waiting_;
};

SummaryWriter::SummaryWriter(std::string_view folder, std::string_view filename_suffix) {
  const std::optional<std::string> path = local_path(folder);
  if (!path || path->empty()) fail("a summary writer needs the path of a folder, got '{}'", folder);
  Check{folder}(filename_suffix.find_first_of("/\\") == std::string_view::npos, "the suffix '{}' holds a slash",
                filename_suffix);
  make_folders(*path);
  // TensorBoard reads the files with "tfevents" in their names, in the order of those names.
  file_ = std::make_shared<File>(fmt::format("{}/events.out.tfevents.{:.6f}.{}{}", *path, seconds_since_epoch(),
                                             random_suffix(), filename_suffix));
  file_->append(message_of(kEventVersion, "brain.Event:2"));
  flush();
}

void SummaryWriter::scalar(std::string_view tag, float value, std::int64_t step, std::string_view description) const {
  std::string field;
  protozero::pbf_writer(field).add_float(kValueScalar, value);
  file_->append(summary_event(std::move(field), "scalars", tag, step, description));
}

void SummaryWriter::histogram(std::string_view tag, const Tensor& values, std::int64_t step, int buckets,
                              std::string_view description) const {
  constexpr int kMaxBuckets = 1'000'000;
  const Check check{"histogram"};
  check(buckets > 0 && buckets <= kMaxBuckets, "buckets must be from 1 to {}, got {}", kMaxBuckets, buckets);
  check(values.dtype() == DType::Float32 || values.dtype() == DType::Int32, "'{}' must be float32 or int32, got {}",
        tag, values.dtype());
  const std::string field = message_of(kValueTensor, matrix_message(histogram_rows(values, buckets), 3));
  file_->append(summary_event(field, "histograms", tag, step, description));
}

void SummaryWriter::flush() const { file_->flush(); }

const std::string& SummaryWriter::path() const { return file_->path; }

}  // namespace weft::io

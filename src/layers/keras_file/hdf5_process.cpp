// A request is its kind, a path and an attribute's name. An answer is an error's message or an empty text, and then the
// result.
#include "layers/keras_file/hdf5_process.h"

#include <optional>

#include "engine/record.h"
#include "layers/keras_file/hdf5_file.h"
#include "layers/keras_file/zip.h"
#include "layers/layer_state.h"
#include "weft/limits.h"

namespace weft::layer_impl {
namespace {

enum Hdf5Request : std::uint8_t { kListDatasets, kFindGroup, kReadStrings, kReadDataset };

/// Far more than a sound file of this size needs, even if it is compressed.
ChildOptions hdf5_allowance(std::int64_t file_bytes) {
  constexpr std::int64_t kMebibyte = 1 << 20;
  const std::int64_t largest_dataset =
      std::min(limits().tensor_bytes, file_bytes * std::int64_t{kBestCompression * sizeof(float)});
  return {.cpu_seconds = 5 + 4 * (file_bytes / kMebibyte),
          .memory_bytes = 256 * kMebibyte + 4 * (file_bytes + largest_dataset),
          .failure = "the HDF5 data is damaged: the HDF5 library crashed on it, or ran out of time or memory"};
}

void answer_with_texts(Channel& parent, const std::vector<std::string>& texts) {
  parent.send_text("");
  parent.send_number(std::ssize(texts));
  for (const std::string& text : texts) parent.send_text(text);
}

void answer_with_array(Channel& parent, const Hdf5Array& array) {
  parent.send_text("");
  parent.send_number(array.doubles.empty() ? 0 : 1);
  parent.send_number(array.shape.rank());
  for (const std::int64_t size : array.shape) parent.send_number(size);
  parent.send(array.values.data(), array.values.size() * sizeof(float));
  parent.send(array.doubles.data(), array.doubles.size() * sizeof(double));
}

void serve_hdf5(std::string_view bytes, Channel& parent) {
  std::optional<Hdf5File> file;
  while (true) {
    const std::int64_t request = parent.receive_number();
    const std::string path = parent.receive_text(), attribute = parent.receive_text();
    try {
      if (!file) file.emplace(bytes);
      if (request == kListDatasets) answer_with_texts(parent, file->datasets());
      if (request == kFindGroup) answer_with_texts(parent, std::vector(file->has_group(path) ? 1 : 0, path));
      if (request == kReadStrings) answer_with_texts(parent, file->strings(path, attribute));
      if (request == kReadDataset) answer_with_array(parent, file->read(path));
    } catch (const Error& error) {
      parent.send_text(error.what());
    }
  }
}

void ask_hdf5(Channel& child, Hdf5Request request, std::string_view path, std::string_view attribute = {}) {
  child.send_number(request);
  child.send_text(path);
  child.send_text(attribute);
  const std::string problem = child.receive_text();
  require(problem.empty(), "{}", problem);
}

std::vector<std::string> ask_for_texts(Channel& child, Hdf5Request request, std::string_view path = {},
                                       std::string_view attribute = {}) {
  ask_hdf5(child, request, path, attribute);
  std::vector<std::string> texts;
  for (std::int64_t left = child.receive_number(); left > 0; --left) texts.push_back(child.receive_text());
  return texts;
}

}  // namespace

Hdf5Process::Hdf5Process(std::string_view bytes)
    : child_(hdf5_allowance(std::ssize(bytes)), [bytes](Channel& parent) { serve_hdf5(bytes, parent); }) {}

std::vector<std::string> Hdf5Process::datasets() { return ask_for_texts(child_.channel(), kListDatasets); }

bool Hdf5Process::has_group(const std::string& path) {
  return !ask_for_texts(child_.channel(), kFindGroup, path).empty();
}

std::vector<std::string> Hdf5Process::strings(const std::string& group, const std::string& attribute) {
  return ask_for_texts(child_.channel(), kReadStrings, group, attribute);
}

Tensor Hdf5Process::read(const std::string& path) {
  Channel& child = child_.channel();
  ask_hdf5(child, kReadDataset, path);
  TensorType type{.dtype = child.receive_number() == 0 ? DType::Float32 : DType::Float64};
  for (std::int64_t axes = child.receive_number(); axes > 0; --axes) type.shape.push_back(child.receive_number());
  BufferPtr buffer = Buffer::allocate(type.bytes());
  child.receive(buffer->data(), buffer->bytes());
  return from_buffer(std::move(type), std::move(buffer));
}

}  // namespace weft::layer_impl

#include "tflite/format/model_bytes.h"

#include "core/check.h"

namespace weft::tflite {

ModelBytes::ModelBytes(io::Bytes whole) : whole_(std::move(whole)), size_(whole_.view.size()) {}

ModelBytes::ModelBytes(std::shared_ptr<const io::InputFile> file, bool stays_open)
    : file_(std::move(file)), stays_open_(stays_open), size_(file_->size()), pages_(size_ / kPageBytes + 1) {}

void ModelBytes::require(ByteRange range) const {
  if (range.offset <= size_ && range.size <= size_ - range.offset) return;
  fail("truncated or damaged: it has {} bytes, but refers to {} at offset {}", size_, range.size, range.offset);
}

void ModelBytes::charge(std::uint64_t bytes) {
  constexpr std::uint64_t kMostPerByte = 32, kAlwaysAllowed = 16 << 20;
  charged_ += bytes;
  if (charged_ > kAlwaysAllowed + kMostPerByte * size_) {
    fail("damaged: its parts refer to each other for more than {} times its {} bytes", kMostPerByte, size_);
  }
}

void ModelBytes::read(ByteRange range, void* out) {
  require(range);
  charge(range.size);
  if (range.size == 0) return;
  if (file_ == nullptr) {
    std::memcpy(out, whole_.view.data() + range.offset, range.size);
    return;
  }
  if (range.size >= kPageBytes) return file_->read(range.offset, out, range.size);
  for (std::uint64_t done = 0; done < range.size;) {
    const std::uint64_t at = range.offset + done, start = at - at % kPageBytes;
    std::unique_ptr<char[]>& page = pages_[at / kPageBytes];
    if (page == nullptr) {
      page = std::make_unique<char[]>(kPageBytes);
      file_->read(start, page.get(), std::min(kPageBytes, size_ - start));
    }
    const std::uint64_t count = std::min(range.size - done, start + kPageBytes - at);
    std::memcpy(static_cast<char*>(out) + done, page.get() + (at - start), count);
    done += count;
  }
}

}  // namespace weft::tflite

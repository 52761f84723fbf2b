#include "onnx/format/weight_files.h"

#include <protozero/varint.hpp>

#include "core/check.h"
#include "io/protobuf.h"
#include "weft/limits.h"

namespace weft::onnx {
namespace {

/// Copies a message out of a file, field by field.
class SkeletonReader {
 public:
  enum class Kind : std::uint8_t { Other, Model, Graph, Node, Attribute, Tensor, RawData };

  explicit SkeletonReader(const io::InputFile& file) : file_(file) {}

  std::string message(Kind kind, std::uint64_t at, std::uint64_t end, int depth) {
    // Each graph is three messages deep in the one around it.
    if (depth / 3 > limits().nesting) fail("graphs nest deeper than {} (limits().nesting)", limits().nesting);
    std::string out;
    while (at < end) {
      const std::uint64_t start = at, key = varint(at, end), wire = key & 7;
      const std::uint64_t number = wire == Varint || wire == Delimited ? varint(at, end) : 0;
      if (key < 8 || (wire > Delimited && wire != Fixed32))
        fail("this is not an ONNX model, or it is damaged at byte {}", start);
      const std::uint64_t size = wire == Delimited ? number : wire == Fixed64 ? 8 : wire == Fixed32 ? 4 : 0;
      if (size > end - at) {
        fail("the file is truncated or damaged: it has {} bytes, and a field of {} bytes starts at byte {}",
             file_.size(), size, at);
      }
      const Kind inner = size >= kLargeBytes ? kind_of_field(kind, key >> 3) : Kind::Other;
      if (inner == Kind::Other) {
        append(out, start, at + size - start);
      } else if (inner == Kind::RawData) {
        std::string place;
        for (const std::uint64_t value : {at, size}) protozero::write_varint(std::back_inserter(place), value);
        append_field(out, kPlaceInFileField, place);
      } else {
        append_field(out, key >> 3, message(inner, at, at + size, depth + 1));
      }
      at += size;
    }
    return out;
  }

 private:
  /// Protobuf's wire types. A field's key has one in its low three bits, and the field's number above them.
  enum WireType : std::uint8_t { Varint, Fixed64, Delimited, Fixed32 = 5 };

  static constexpr std::uint64_t kLargeBytes = Buffer::kLargeBytes;

  static Kind kind_of_field(Kind outer, std::uint64_t field) {
    using enum Kind;
    // In onnx.proto: graph; node, initializer; attribute; t, g; raw_data.
    constexpr struct {
      Kind outer;
      std::uint64_t field;
      Kind inner;
    } kPathsToWeights[] = {{Model, 7, Graph},      {Graph, 1, Node},      {Graph, 5, Tensor},  {Node, 5, Attribute},
                           {Attribute, 5, Tensor}, {Attribute, 6, Graph}, {Tensor, 9, RawData}};
    for (const auto& path : kPathsToWeights) {
      if (path.outer == outer && path.field == field) return path.inner;
    }
    return Other;
  }

  static void append_field(std::string& out, std::uint64_t field, std::string_view bytes) {
    protozero::write_varint(std::back_inserter(out), field << 3 | Delimited);
    protozero::write_varint(std::back_inserter(out), bytes.size());
    out += bytes;
  }

  /// At most `kLargeBytes`, through a window on the file.
  std::string_view view(std::uint64_t at, std::uint64_t size) {
    if (at < window_start_ || at + size > window_start_ + window_.size()) {
      window_start_ = at;
      window_.resize(std::min<std::uint64_t>(kLargeBytes, file_.size() - at));
      file_.read(at, window_.data(), window_.size());
    }
    return std::string_view(window_).substr(at - window_start_, size);
  }

  void append(std::string& out, std::uint64_t at, std::uint64_t size) {
    for (std::uint64_t done = 0; done < size; done += kLargeBytes)
      out += view(at + done, std::min(size - done, kLargeBytes));
  }

  std::uint64_t varint(std::uint64_t& at, std::uint64_t end) {
    std::string_view bytes = view(at, std::min<std::uint64_t>(end - at, protozero::max_varint_length));
    const std::size_t before = bytes.size();
    const std::uint64_t value = io::take_varint(bytes);
    at += before - bytes.size();
    return value;
  }

  const io::InputFile& file_;
  std::string window_;
  std::uint64_t window_start_ = 0;
};

}  // namespace

std::string skeleton_of(const io::InputFile& file) {
  return SkeletonReader(file).message(SkeletonReader::Kind::Model, 0, file.size(), 0);
}

WeightFiles::WeightFiles(std::string_view url, const io::LoadOptions& options, std::shared_ptr<const io::InputFile> own)
    : source_(std::in_place, url, options), may_defer_(options.map_files) {
  if (own != nullptr) files_[""].shard = {.name = std::string(url), .size = own->size(), .file = own};
}

WeightFiles::File& WeightFiles::open(const std::string& name) {
  if (const auto found = files_.find(name); found != files_.end()) return found->second;
  if (name.empty()) fail("its external data has no location");
  if (source_) return files_[name] = {source_->open(source_->locate(name), {})};
  auto given = given_->find(name);
  if (given == given_->end()) given = given_->find(name.starts_with("./") ? name.substr(2) : "./" + name);
  if (given == given_->end()) fail("its values are in the file '{}', which was not given with the model's bytes", name);
  io::refuse_placeholder(given->second, name);
  return files_[name] = {{.name = name, .size = given->second.size(), .bytes = {.view = given->second}}};
}

io::Shard WeightFiles::piece(const std::string& name, std::uint64_t offset, std::uint64_t size) {
  File& file = open(name);
  io::Shard piece = file.shard;
  const Check check{file.shard.name};
  check(offset <= piece.size && size <= piece.size - offset,
        "truncated: it has {} bytes, and a weight needs {} bytes from byte {} on", piece.size, size, offset);
  // Tied weights may share a piece. Past that, a small file could fill any memory with copies of itself.
  constexpr std::uint64_t kMostCopies = 8;
  file.bytes_named += size;
  check(file.bytes_named <= kMostCopies * piece.size, "the weights name its bytes more than {} times over",
        kMostCopies);
  if (piece.version && piece.file == nullptr) {
    piece.file = std::make_shared<const io::InputFile>(piece.name);
    check(piece.file->version() == piece.version, "the file was rewritten while it was being read");
    // Some models have a file for each weight, which is more than a process may keep open.
    constexpr int kMostOpenFiles = 128;
    may_defer_ = may_defer_ && io::InputFile::open_count() < kMostOpenFiles;
    if (may_defer_) file.shard.file = piece.file;
  }
  if (piece.file == nullptr) piece.bytes.view = piece.bytes.view.substr(offset, size);
  piece.start = offset;
  piece.size = size;
  return piece;
}

}  // namespace weft::onnx

// GIF, through giflib, one record at a time so that the limit is checked before each frame is stored.
#include <gif_lib.h>

#include <algorithm>
#include <cstring>
#include <memory>

#include "io/image/codecs.h"

namespace weft::io {
namespace {

class GifReader {
 public:
  GifReader(std::string_view bytes, const Check& check) : rest_(bytes), check_(check) {
    int error = 0;
    file_.reset(DGifOpen(&rest_, take_bytes, &error));
    if (file_ == nullptr) fail_with(error);
    canvas_ = {.height = file_->SHeight, .width = file_->SWidth, .channels = 3};
    canvas_.allocate(check);
  }

  Pixels read(bool all_frames, bool erases) {
    Pixels frames{.frames = 0, .height = canvas_.height, .width = canvas_.width, .channels = 3};
    GraphicsControlBlock control = kNoControl;
    while (all_frames || frames.frames == 0) {
      GifRecordType record = UNDEFINED_RECORD_TYPE;
      require(DGifGetRecordType(file_.get(), &record));
      if (record == TERMINATE_RECORD_TYPE) break;
      if (record == EXTENSION_RECORD_TYPE) {
        read_extension(control);
        continue;
      }
      ++frames.frames;
      frames.check_size(check_);
      if (!erases) control.DisposalMode = DISPOSE_DO_NOT;
      add_frame(std::exchange(control, kNoControl), frames.bytes);
    }
    check_(frames.frames > 0, "the GIF has no frames");
    return frames;
  }

 private:
  static constexpr GraphicsControlBlock kNoControl = {.TransparentColor = NO_TRANSPARENT_COLOR};

  struct Closer {
    void operator()(GifFileType* file) const { DGifCloseFile(file, nullptr); }
  };

  static int take_bytes(GifFileType* file, GifByteType* out, int wanted) {
    auto& rest = *static_cast<std::string_view*>(file->UserData);
    const std::size_t count = rest.copy(reinterpret_cast<char*>(out), wanted);
    rest.remove_prefix(count);
    return static_cast<int>(count);
  }

  [[noreturn]] void fail_with(int error) const {
    const char* text = rest_.empty() ? "the file is truncated" : GifErrorString(error);
    check_.fail("damaged GIF: {}", text != nullptr ? text : "a record is invalid");
  }
  void require(int status) const {
    if (status != GIF_OK) fail_with(file_->Error);
  }

  void read_extension(GraphicsControlBlock& control) {
    int code = 0;
    GifByteType* block = nullptr;
    require(DGifGetExtension(file_.get(), &code, &block));
    if (code == GRAPHICS_EXT_FUNC_CODE && block != nullptr) require(DGifExtensionToGCB(block[0], block + 1, &control));
    while (block != nullptr) require(DGifGetExtensionNext(file_.get(), &block));
  }

  void add_frame(const GraphicsControlBlock& control, std::vector<std::uint8_t>& frames) {
    require(DGifGetImageHeader(file_.get()));
    const GifImageDesc& area = file_->Image;
    check_(area.Left + area.Width <= canvas_.width && area.Top + area.Height <= canvas_.height && area.Width > 0 &&
               area.Height > 0,
           "damaged GIF: a frame of {} by {} pixels at {},{} does not fit the picture", area.Width, area.Height,
           area.Left, area.Top);
    std::vector<std::uint8_t> before;
    if (control.DisposalMode == DISPOSE_PREVIOUS) before = canvas_.bytes;

    constexpr std::pair<int, int> kInterlacedPasses[] = {{0, 8}, {4, 8}, {2, 4}, {1, 2}};
    if (area.Interlace) {
      for (const auto& [first, step] : kInterlacedPasses) paint_rows(first, step, control.TransparentColor);
    } else {
      paint_rows(0, 1, control.TransparentColor);
    }
    frames.insert(frames.end(), canvas_.bytes.begin(), canvas_.bytes.end());

    if (control.DisposalMode == DISPOSE_PREVIOUS) canvas_.bytes = std::move(before);
    for (int y = 0; control.DisposalMode == DISPOSE_BACKGROUND && y < area.Height; ++y) {
      std::fill_n(canvas_.row(area.Top + y) + 3 * area.Left, 3 * area.Width, 0);
    }
  }

  void paint_rows(int first, int step, int transparent) {
    const GifImageDesc& area = file_->Image;
    const ColorMapObject* palette = area.ColorMap != nullptr ? area.ColorMap : file_->SColorMap;
    check_(palette != nullptr, "damaged GIF: it has no palette");
    std::vector<GifPixelType> line(area.Width);
    for (int y = first; y < area.Height; y += step) {
      require(DGifGetLine(file_.get(), line.data(), area.Width));
      std::uint8_t* out = canvas_.row(area.Top + y) + 3 * area.Left;
      for (int x = 0; x < area.Width; ++x) {
        if (line[x] == transparent) continue;
        check_(line[x] < palette->ColorCount, "damaged GIF: colour {} is not in the palette", line[x]);
        std::memcpy(out + 3 * x, &palette->Colors[line[x]], 3);
      }
    }
  }

  std::string_view rest_;
  const Check& check_;
  std::unique_ptr<GifFileType, Closer> file_;
  /// What is transparent is black.
  Pixels canvas_;
};

}  // namespace

Pixels read_gif(std::string_view bytes, const DecodeImageOptions& options, const Check& check) {
  return GifReader(bytes, check).read(options.expand_animations, !options.as_tensorflow);
}

}  // namespace weft::io

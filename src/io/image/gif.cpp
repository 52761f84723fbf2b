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
  GifReader(std::string_view bytes, bool as_tensorflow, const Check& check)
      : rest_(bytes), as_tensorflow_(as_tensorflow), check_(check) {
    int error = 0;
    file_.reset(DGifOpen(&rest_, take_bytes, &error));
    if (file_ == nullptr) fail_with(error);
  }

  Pixels screen() const { return {.height = file_->SHeight, .width = file_->SWidth, .channels = 3}; }

  /// TensorFlow takes this for the screen, whatever the file says, and cuts off what lies past it.
  Pixels largest_frame() {
    Pixels size{.channels = 3};
    for (GraphicsControlBlock control = kNoControl; find_frame(control);) {
      size.height = std::max<std::int64_t>(size.height, file_->Image.Height);
      size.width = std::max<std::int64_t>(size.width, file_->Image.Width);
      size.check_size(check_);
      int code_size = 0;
      GifByteType* block = nullptr;
      require(DGifGetCode(file_.get(), &code_size, &block));
      while (block != nullptr) require(DGifGetCodeNext(file_.get(), &block));
    }
    return size;
  }

  Pixels read(Pixels canvas, bool all_frames) {
    canvas_ = std::move(canvas);
    canvas_.allocate(check_);
    Pixels frames{.frames = 0, .height = canvas_.height, .width = canvas_.width, .channels = 3};
    for (GraphicsControlBlock control = kNoControl; (all_frames || frames.frames == 0) && find_frame(control);) {
      ++frames.frames;
      frames.check_size(check_);
      if (as_tensorflow_) control.DisposalMode = DISPOSE_DO_NOT;
      add_frame(std::exchange(control, kNoControl), frames.bytes);
    }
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

  /// Reads up to the next frame's pixels. TensorFlow lets a file end after any frame, without its trailer.
  bool find_frame(GraphicsControlBlock& control) {
    while (!(as_tensorflow_ && has_frame_ && rest_.empty())) {
      GifRecordType record = UNDEFINED_RECORD_TYPE;
      require(DGifGetRecordType(file_.get(), &record));
      if (record == TERMINATE_RECORD_TYPE) break;
      if (record != EXTENSION_RECORD_TYPE) {
        require(DGifGetImageHeader(file_.get()));
        return has_frame_ = true;
      }
      read_extension(control);
    }
    check_(has_frame_, "the GIF has no frames");
    return false;
  }

  void add_frame(const GraphicsControlBlock& control, std::vector<std::uint8_t>& frames) {
    const GifImageDesc& area = file_->Image;
    const bool fits = area.Left + area.Width <= canvas_.width && area.Top + area.Height <= canvas_.height;
    check_((fits || as_tensorflow_) && area.Width > 0 && area.Height > 0,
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
      if (area.Top + y >= canvas_.height) continue;
      std::uint8_t* const row = canvas_.row(area.Top + y);
      for (int x = 0; x < area.Width && area.Left + x < canvas_.width; ++x) {
        if (line[x] == transparent) continue;
        check_(line[x] < palette->ColorCount, "damaged GIF: colour {} is not in the palette", line[x]);
        std::memcpy(row + 3 * (area.Left + x), &palette->Colors[line[x]], 3);
      }
    }
  }

  std::string_view rest_;
  const bool as_tensorflow_;
  bool has_frame_ = false;
  const Check& check_;
  std::unique_ptr<GifFileType, Closer> file_;
  /// What is transparent is black.
  Pixels canvas_;
};

}  // namespace

Pixels read_gif(std::string_view bytes, const DecodeImageOptions& options, const Check& check) {
  GifReader reader(bytes, options.as_tensorflow, check);
  return reader.read(options.as_tensorflow ? GifReader(bytes, true, check).largest_frame() : reader.screen(),
                     options.expand_animations);
}

}  // namespace weft::io

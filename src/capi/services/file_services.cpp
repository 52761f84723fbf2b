// Image codecs, TensorBoard logs, weight files and the locks of saves.
#include "capi/call.h"
#include "capi/services/artifacts.h"
#include "io/atomic_file.h"
#include "weft/image_io.h"
#include "weft/summary_writer.h"

namespace weft::capi {
namespace {

struct SummaryFile : Object {
  explicit SummaryFile(io::SummaryWriter opened) : writer(std::move(opened)) {}
  io::SummaryWriter writer;
};

struct LockedFolder : Object {
  explicit LockedFolder(const std::string& folder) : lock(folder, io::FolderLock::Mode::Write) {}
  io::FolderLock lock;
};

Results decode_picture(const Call& c) {
  const std::string& contents = c.bytes("contents");
  if (c.has("format")) {
    const auto wanted = c.choice<io::ImageFormat>("format", {"JPEG", "PNG", "BMP", "GIF"});
    // As in TensorFlow, the JPEG and PNG decoders take each other's files, which are often misnamed.
    const bool strict = wanted == io::ImageFormat::Bmp || wanted == io::ImageFormat::Gif;
    c.check()(!strict || io::image_format(contents) == wanted, "the contents are not a {} image", c.text("format"));
  }
  c.check()(io::image_format(contents).has_value(),
            "Expected image (BMP, JPEG, PNG, or GIF), but got unsupported image type");
  return io::decode_image(
      contents,
      {.channels = c.integer("channels", 0),
       .expand_animations = c.flag("expandAnimations"),
       .ratio = c.integer("ratio", 1),
       .fast_dct = c.choice<int>("dctMethod", {"", "INTEGER_FAST", "INTEGER_ACCURATE"}) != 2,
       .fancy_upscaling = c.integer("fancyUpscaling", 1) != 0,
       .as_tensorflow = true,
       .recover_truncated = c.flag("tryRecoverTruncated"),
       .acceptable_fraction = c.has("acceptableFraction") ? static_cast<float>(c.real("acceptableFraction")) : 1});
}

Results encode_picture_as_jpeg(const Call& c) {
  return bytes_tensor(io::encode_jpeg(c["image"], {.quality = c.integer("quality"),
                                                   .progressive = c.flag("progressive"),
                                                   .optimize_size = c.flag("optimizeSize"),
                                                   .chroma_downsampling = c.flag("chromaDownsampling"),
                                                   .x_density = c.integer("xDensity"),
                                                   .y_density = c.integer("yDensity"),
                                                   .density_per_cm = c.choice<bool>("densityUnit", {"in", "cm"}),
                                                   .xmp_metadata = c.text("xmpMetadata")}));
}

Results open_summary(const Call& c) {
  return ObjectPtr(std::make_shared<SummaryFile>(io::SummaryWriter(c.text("folder"), c.text("suffix"))));
}

Results write_scalar_summary(const Call& c) {
  c.object<SummaryFile>("file").writer.scalar(c.text("tag"), c.real("value"), c.size("step"), c.text("description"));
  return {};
}

Results write_histogram_summary(const Call& c) {
  c.object<SummaryFile>("file").writer.histogram(c.text("tag"), c["values"], c.size("step"), c.integer("buckets"),
                                                 c.text("description"));
  return {};
}

Results flush_summary(const Call& c) {
  c.object<SummaryFile>("file").writer.flush();
  return {};
}

constexpr Row kFileRows[] = {
    {"DecodeImage", "",
     "contents format channels expandAnimations ratio fancyUpscaling tryRecoverTruncated acceptableFraction dctMethod",
     decode_picture},
    {"EncodeJpeg", "image",
     "quality progressive optimizeSize chromaDownsampling densityUnit xDensity yDensity xmpMetadata",
     encode_picture_as_jpeg},
    {"EncodePng", "image", "compression",
     [](const Call& c) -> Results { return bytes_tensor(io::encode_png(c["image"], c.integer("compression"))); }},
    {"OpenSummary", "", "folder suffix", open_summary},
    {"WriteScalar", "", "file tag value step description", write_scalar_summary},
    {"WriteHistogram", "values", "file tag step buckets description", write_histogram_summary},
    {"FlushSummary", "", "file", flush_summary},
    {"LoadWeights", "", "manifest path",
     [](const Call& c) -> Results { return values_of(io::load_weights(c.json("manifest"), c.text("path"))); }},
    {"LockFolder", "", "folder",
     [](const Call& c) -> Results { return ObjectPtr(std::make_shared<LockedFolder>(c.text("folder"))); }},
};

}  // namespace

Rows file_services() { return kFileRows; }

}  // namespace weft::capi

// Image codecs, TensorBoard logs and model files.
#include "capi/call.h"
#include "capi/services/artifacts.h"
#include "io/image/image_format.h"
#include "io/packed_model.h"
#include "layers/format/files.h"
#include "weft/graph_model.h"
#include "weft/image_io.h"
#include "weft/layers/model.h"
#include "weft/ops/math.h"
#include "weft/summary_writer.h"

namespace weft::capi {
namespace {

struct SummaryFile : Object {
  explicit SummaryFile(io::SummaryWriter opened) : writer(std::move(opened)) {}
  io::SummaryWriter writer;
};

Results decode_picture(const Call& c) {
  const std::string& contents = c.bytes("contents");
  if (c.has("format")) {
    const auto wanted = c.choice<io::ImageFormat>("format", {{"JPEG", io::ImageFormat::Jpeg},
                                                             {"PNG", io::ImageFormat::Png},
                                                             {"BMP", io::ImageFormat::Bmp},
                                                             {"GIF", io::ImageFormat::Gif}});
    // As in TensorFlow, the JPEG and PNG decoders take each other's files, which are often misnamed.
    const bool strict = wanted == io::ImageFormat::Bmp || wanted == io::ImageFormat::Gif;
    c.check()(!strict || io::image_format(contents) == wanted, "the contents are not a {} image", c.text("format"));
  }
  c.check()(io::image_format(contents).has_value(),
            "Expected image (BMP, JPEG, PNG, or GIF), but got unsupported image type");
  return io::decode_image(
      contents,
      // tfjs-node ignores the channels for a GIF.
      {.channels = io::image_format(contents) == io::ImageFormat::Gif ? 0 : c.integer("channels", 0),
       .expand_animations = c.flag("expandAnimations"),
       .ratio = c.integer("ratio", 1),
       .fast_dct = c.choice<bool>("dctMethod", {{"", true}, {"INTEGER_FAST", true}, {"INTEGER_ACCURATE", false}}),
       .fancy_upscaling = c.integer("fancyUpscaling", 1) != 0,
       .as_tensorflow = true,
       .recover_truncated = c.flag("tryRecoverTruncated"),
       .acceptable_fraction = c.has("acceptableFraction") ? static_cast<float>(c.real("acceptableFraction")) : 1});
}

/// tfjs-node drops fractions, where the codecs would round them.
Tensor whole_pixels(const Call& c) { return cast(c["image"], DType::Int32); }

Results encode_picture_as_jpeg(const Call& c) {
  return bytes_tensor(
      io::encode_jpeg(whole_pixels(c), {.quality = c.integer("quality"),
                                        .progressive = c.flag("progressive"),
                                        .optimize_size = c.flag("optimizeSize"),
                                        .chroma_downsampling = c.flag("chromaDownsampling"),
                                        .x_density = c.integer("xDensity"),
                                        .y_density = c.integer("yDensity"),
                                        .density_per_cm = c.choice<bool>("densityUnit", {{"in", false}, {"cm", true}}),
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

/// Gives a model.json, and then the weights of its manifest.
Results read_model_tensors(const Call& c) {
  const io::ModelFile file = io::read_model_file(c.text("path"), {}, io::BareArchitecture::Refuse);
  Tensors results = narrowed_values_of(file.weights);
  results.insert(results.begin(), json_tensor(file.json));
  return results;
}

/// The same for a Keras file or a binary GraphDef.
Results import_model(const Call& c) {
  const std::string path = c.text("path");
  // A program that only predicts never reads the optimizer's state.
  return model_as_tensors(is_keras_file(path) ? load_layers_artifacts(path, {.map_files = true})
                                              : load_graph_model(path).to_artifacts());
}

/// Gives a model.json with one shard, and that shard.
Results read_model_bytes(const Call& c) {
  io::PackedModel model = io::read_packed(c.text("path"), io::BareArchitecture::Refuse);
  const Json manifest = Json::array({Json::object({{"weights", std::move(model.weights.specs)}})});
  return Tensors{json_tensor(model.fields.set("weightsManifest", manifest)),
                 bytes_tensor(std::move(model.weights.data))};
}

/// With one shard, as tfjs-node writes it.
Results write_model(const Call& c) {
  const io::PackedModel model{c.json("fields"), {c.json("specs"), c.bytes("data")}};
  if (const std::string folder = c.text("folder"); is_keras_file(folder)) {
    load_layers_model(io::unpack(model)).save(folder);
  } else {
    io::write_folder(model, folder + "/model.json", {.shard_bytes = INT64_MAX});
  }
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
     [](const Call& c) -> Results { return bytes_tensor(io::encode_png(whole_pixels(c), c.integer("compression"))); }},
    {"OpenSummary", "", "folder suffix", open_summary},
    {"WriteScalar", "", "file tag value step description", write_scalar_summary},
    {"WriteHistogram", "values", "file tag step buckets description", write_histogram_summary},
    {"FlushSummary", "", "file", flush_summary},
    {"ReadModel", "", "path", read_model_tensors},
    {"ReadPackedModel", "", "path", read_model_bytes},
    {"ImportModel", "", "path", import_model},
    {"WriteModel", "", "folder fields specs data", write_model},
};

}  // namespace

Rows file_services() { return kFileRows; }

}  // namespace weft::capi

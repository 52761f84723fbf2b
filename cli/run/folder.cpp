#include "cli/run/folder.h"

#include <algorithm>
#include <filesystem>

#include "cli/console.h"
#include "cli/model/classes.h"
#include "cli/model/data_schema.h"
#include "cli/model/files.h"
#include "cli/model/pictures.h"
#include "cli/progress.h"
#include "cli/run/inputs.h"
#include "data/image_folder.h"
#include "io/atomic_file.h"
#include "platform/terminal.h"
#include "weft/data.h"
#include "weft/ops/shape.h"

namespace weft::cli {
namespace {

/// Gives a model its pictures one at a time, since their sizes may differ.
class PictureReader {
 public:
  PictureReader(const Model& model, const CallArguments& call, const std::string& folder)
      : model_(model), call_(call), input_(given_input(model, call.inputs[0])) {
    if (input_.dtype == DType::String) return;
    feed_.emplace(input_, DataSchema::of(model).pictures_for(call.picture), folder + " is a folder of pictures");
  }

  /// Throws if the file is no picture.
  Tensor decode(const std::string& file) const {
    const std::string bytes = io::read_bytes(file);
    if (!feed_) return tensor({bytes}, Ints::filled(input_.shape ? input_.shape->size() : 0, 1));
    return feed_->unscaled(bytes, file);
  }

  /// With a first axis of one sample.
  Tensors outputs(Tensor x) {
    if (feed_) {
      if (feed_->options().scale.empty())
        feed_->choose_scale(model_, {{input_.name, feed_->arrange(x)}}, 0, call_.outputs);
      x = feed_->scaled(x);
    }
    Tensors outputs = model_.execute({{input_.name, x}}, call_.outputs);
    for (Tensor& output : outputs) {
      if (output.rank() < 2 || output.dim(0) != 1) output = expand_dims(output);
    }
    return outputs;
  }

 private:
  const Model& model_;
  const CallArguments& call_;
  TensorInfo input_;
  std::optional<PictureFeed> feed_;
};

}  // namespace

bool runs_on_folder(const CallArguments& call) {
  std::error_code ignored;
  return call.inputs.size() == 1 && std::filesystem::is_directory(input_files(call)[0], ignored);
}

void write_predictions(const std::string& text, const std::string& file) {
  if (file != "-") return io::write_bytes(file, text);
  if (platform::output_is_terminal()) return print_text(text);
  std::fwrite(text.data(), 1, text.size(), stdout);
}

void run_on_folder(const Model& model, const RunCommand& command, const PredictionColumns& columns) {
  const std::string folder = input_files(command.call)[0];
  if (!command.out_dir.empty() || !command.image.empty() || command.show) {
    fail_usage("{} is a folder, whose results go to --predictions FILE or to stdout", folder);
  }
  const std::vector<std::string> files = data::image_files(folder);
  if (files.empty()) fail_data("{}: this folder has no JPEG, PNG, BMP or GIF pictures", folder);
  refuse_to_replace(files, command.predictions, "--predictions");
  PictureReader reader(model, command.call, folder);
  Progress progress("Pictures", std::ssize(files), command.quiet);
  std::string header, rows;
  std::int64_t unread = 0;
  for (const std::string& file : files) {
    progress.advance();
    Tensor picture;
    try {
      picture = reader.decode(file);
    } catch (const Error& error) {
      progress.wipe();
      warn(error.what());
      ++unread;
      continue;
    }
    const Tensors outputs = reader.outputs(picture);
    if (header.empty()) require_scores(outputs, columns.output_names, columns.classes, command.labels, command.top);
    const std::string own_header = columns.header("file", outputs);
    if (header.empty()) header = own_header;
    if (own_header != header)
      fail_data("{}: its outputs have other sizes than the first picture's; give --resize", file);
    rows += columns.rows({std::filesystem::path(file).lexically_relative(folder).generic_string()}, outputs);
  }
  progress.wipe();
  if (!header.empty()) write_predictions(header + rows, command.predictions.empty() ? "-" : command.predictions);
  if (unread > 0) fail_data("{}: {} of {} could not be read", folder, unread, counted(std::ssize(files), "picture"));
}

}  // namespace weft::cli

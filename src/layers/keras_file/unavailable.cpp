// Stands in for the rest of this folder in a build without WEFT_KERAS_FILES.
#include "core/check.h"
#include "layers/keras_file/keras_file.h"

namespace weft::layer_impl {

io::ModelArtifacts read_keras_file(std::string_view url, const io::LoadOptions&) {
  Check{url}.fail("this build of weft does not read .keras and .h5 files; turn it into a model.json with weft convert");
}

}  // namespace weft::layer_impl

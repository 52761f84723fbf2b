// The HDF5 library crashes on some damaged files, and takes all memory on others. So a child process reads Keras's
// files, and answers with a list of records. Numbers are 64 bits wide, and each text comes after its length.
#pragma once

#include <cstdint>
#include <string_view>

namespace weft::keras_reader {

/// Set in the child's environment.
inline constexpr const char* kChildVariable = "WEFT_READS_KERAS_FILE";
/// Set instead for a child that is to write an HDF5 file, and answer with that as a Text. Its input has, for each
/// dataset, the path, the dtype, the rank, the sizes, and the values as a text.
inline constexpr const char* kWriterVariable = "WEFT_WRITES_KERAS_FILE";
/// Also set, if the parent can read the optimizer's state out of the input later.
inline constexpr const char* kPlacesVariable = "WEFT_WANTS_PLACES";
inline constexpr std::string_view kWeightsFile = "model.weights.h5";
inline constexpr std::string_view kAssetsFolder = "assets/";
inline constexpr std::string_view kVocabularyFile = "vocabulary.txt";

enum class Record : std::uint8_t {
  /// The name and the contents of a file in the archive, or of an attribute of an .h5 file.
  Text,
  /// A name, the rank, the sizes and the values.
  Floats,
  Doubles,
  /// These two end the list. The first has a message.
  Failure,
  End,
  /// As Floats, but with the position of the values in the input instead of them.
  Place,
};

/// Far more than a valid file of this size needs, even if it is compressed.
constexpr std::int64_t seconds_to_read(std::int64_t file_bytes) { return 5 + 4 * (file_bytes >> 20); }

/// Does nothing. A program that calls it has the reader linked in, and so can be its own child.
void link_into_program();
void link_writer_into_program();

}  // namespace weft::keras_reader

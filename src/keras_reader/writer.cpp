// The child also writes HDF5, so that a program which loads weft as a module needs no HDF5 of its own.
#include <hdf5.h>

#include <cstring>
#include <vector>

#include "keras_reader/answer.h"
#include "keras_reader/hdf5_handle.h"
#include "keras_reader/protocol.h"
#include "platform/child_process.h"
#include "platform/machine.h"

namespace weft::keras_reader {
namespace {

class WriteRequest {
 public:
  explicit WriteRequest(std::string_view bytes) : rest_(bytes) {}

  bool is_done() const { return rest_.empty(); }
  std::int64_t number() {
    std::int64_t value = 0;
    std::memcpy(&value, take(sizeof value).data(), sizeof value);
    return value;
  }
  std::string_view text() { return take(number()); }

 private:
  std::string_view take(std::size_t count) {
    require(count <= rest_.size(), "the request is truncated");
    const std::string_view taken = rest_.substr(0, count);
    rest_.remove_prefix(count);
    return taken;
  }

  std::string_view rest_;
};

hid_t hdf5_type(DType dtype) {
  return dtype == DType::Float64 ? H5T_NATIVE_DOUBLE
         : dtype == DType::Int64 ? H5T_NATIVE_INT64
         : dtype == DType::Int8  ? H5T_NATIVE_INT8
         : dtype == DType::UInt8 ? H5T_NATIVE_UINT8
                                 : H5T_NATIVE_FLOAT;
}

void write_dataset(hid_t file, hid_t links, WriteRequest& request) {
  const std::string path(request.text());
  const hid_t type = hdf5_type(static_cast<DType>(request.number()));
  std::vector<hsize_t> dims(request.number());
  for (hsize_t& size : dims) size = request.number();
  const std::string_view values = request.text();
  const Hdf5Handle space(H5Screate_simple(static_cast<int>(dims.size()), dims.data(), nullptr), path);
  const hid_t made = H5Dcreate2(file, path.c_str(), type, space, links, H5P_DEFAULT, H5P_DEFAULT);
  require(made >= 0, "the dataset {} cannot be made", path);
  const Hdf5Handle dataset(made, path);
  require(values.empty() || H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data()) >= 0,
          "the dataset {} cannot be written", path);
}

std::string hdf5_image(std::string_view input) {
  constexpr std::size_t kGrowthBytes = 1 << 20;
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  const Hdf5Handle access(H5Pcreate(H5P_FILE_ACCESS), "a setting"), links(H5Pcreate(H5P_LINK_CREATE), "a setting");
  H5Pset_fapl_core(access, input.size() + kGrowthBytes, false);
  H5Pset_create_intermediate_group(links, 1);
  // It stays in memory, but the library first tries to open a file of this name.
  const Hdf5Handle file(H5Fcreate("weft/in/memory", H5F_ACC_TRUNC, H5P_DEFAULT, access), "the new file");
  for (WriteRequest request(input); !request.is_done();) write_dataset(file, links, request);
  const bool is_flushed = H5Fflush(file, H5F_SCOPE_GLOBAL) >= 0;
  std::string image(std::max<std::int64_t>(H5Fget_file_image(file, nullptr, 0), 0), '\0');
  require(is_flushed && H5Fget_file_image(file, image.data(), image.size()) > 0, "the HDF5 data cannot be written");
  return image;
}

void write_for_parent(std::string_view input, const platform::ToParent& write) {
  Answer answer(write);
  try {
    answer.text(kWeightsFile, hdf5_image(input));
    answer.begin(Record::End, "");
  } catch (const Error& error) {
    answer.begin(Record::Failure, error.what());
  }
}

[[gnu::constructor(101)]] void take_over_in_writer() {
  if (platform::environment(kWriterVariable)) platform::serve_parent(write_for_parent);
}

}  // namespace

void link_writer_into_program() {}

}  // namespace weft::keras_reader

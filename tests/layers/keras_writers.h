// Writes the containers that Keras saves models in.
#pragma once

#include <hdf5.h>
#include <hdf5_hl.h>
#include <minizip/zip.h>

#include <string>
#include <utility>
#include <vector>

#include "weft/shape.h"

namespace weft::test {

class H5Writer {
 public:
  explicit H5Writer(const std::string& path) : file_(H5Fcreate(path.c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT)) {
    H5Pset_create_intermediate_group(links_, 1);
  }
  H5Writer(const H5Writer&) = delete;
  H5Writer& operator=(const H5Writer&) = delete;
  ~H5Writer() {
    H5Pclose(links_);
    H5Fclose(file_);
  }

  hid_t file() const { return file_; }

  /// Without `values`, the dataset is declared and never written.
  H5Writer& dataset(const char* path, const Shape& shape, const std::vector<float>& values,
                    hid_t type = H5T_IEEE_F64LE) {
    const std::vector<hsize_t> dims(shape.begin(), shape.end());
    const hid_t space = H5Screate_simple(shape.rank(), dims.data(), nullptr);
    const hid_t dataset = H5Dcreate2(file_, path, type, space, links_, H5P_DEFAULT, H5P_DEFAULT);
    if (!values.empty()) H5Dwrite(dataset, H5T_NATIVE_FLOAT, H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data());
    H5Dclose(dataset);
    H5Sclose(space);
    return *this;
  }
  /// One string of fixed length.
  H5Writer& text(const char* group, const char* name, const std::string& value) {
    H5LTset_attribute_string(file_, group, name, value.c_str());
    return *this;
  }
  /// Strings of variable length.
  H5Writer& list(const char* group, const char* name, const std::vector<const char*>& values) {
    const hsize_t count = values.size();
    const hid_t type = H5Tcopy(H5T_C_S1), space = H5Screate_simple(1, &count, nullptr);
    H5Tset_size(type, H5T_VARIABLE);
    const hid_t attribute = H5Acreate_by_name(file_, group, name, type, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    H5Awrite(attribute, type, values.data());
    H5Aclose(attribute);
    H5Sclose(space);
    H5Tclose(type);
    return *this;
  }

 private:
  hid_t file_;
  hid_t links_ = H5Pcreate(H5P_LINK_CREATE);
};

inline void write_zip(const std::string& path, const std::vector<std::pair<std::string, std::string>>& entries,
                      int method = 0) {
  zipFile zip = zipOpen(path.c_str(), APPEND_STATUS_CREATE);
  for (const auto& [name, bytes] : entries) {
    zipOpenNewFileInZip(zip, name.c_str(), nullptr, nullptr, 0, nullptr, 0, nullptr, method, method == 0 ? 0 : 6);
    zipWriteInFileInZip(zip, bytes.data(), bytes.size());
    zipCloseFileInZip(zip);
  }
  zipClose(zip, nullptr);
}

}  // namespace weft::test

#pragma once

#include <hdf5.h>

#include "keras_reader/require.h"

namespace weft::keras_reader {

/// Passes a result of the library on, unless it stands for a failure.
template <class T>
T hdf5_checked(T result, std::string_view what) {
  require(result >= 0, "the HDF5 data is damaged: {} cannot be read", what);
  return result;
}

class Hdf5Handle {
 public:
  Hdf5Handle(hid_t id, std::string_view what) : id_(hdf5_checked(id, what)) {}
  Hdf5Handle(const Hdf5Handle&) = delete;
  Hdf5Handle& operator=(const Hdf5Handle&) = delete;
  ~Hdf5Handle() { H5Idec_ref(id_); }
  operator hid_t() const { return id_; }

 private:
  hid_t id_;
};

}  // namespace weft::keras_reader

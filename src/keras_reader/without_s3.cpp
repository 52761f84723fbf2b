// HDF5 1.14 names its driver for S3 in every program. In a static link, that would bring in libcurl and OpenSSL.
#include <hdf5.h>

#ifdef H5_HAVE_ROS3_VFD
extern "C" [[gnu::weak]] hid_t H5FD_ros3_init() { return H5I_INVALID_HID; }
#endif

#include "recording/hdf5/driver.h"

#include "recording/hdf5/compressor.h"
#include "recording/hdf5/store.h"

namespace rdmad::recording::hdf5 {
namespace {

struct DriverFile {
  H5FD_t base;
  Store* store;
};

struct DriverInfo {
  Store* store;
};

Store& StoreOf(const H5FD_t* file) { return *reinterpret_cast<const DriverFile*>(file)->store; }

// The members' order differs between releases.
H5FD_class_t DescribeDriver() {
  H5FD_class_t driver{};
#ifdef H5FD_CLASS_VERSION
  driver.version = H5FD_CLASS_VERSION;
  // The first of those for drivers that are not published.
  driver.value = 256;
#endif
  driver.name = "rdmad";
  driver.maxaddr = INT64_MAX;
  driver.fc_degree = H5F_CLOSE_WEAK;
  driver.fapl_size = sizeof(DriverInfo);
  driver.open = [](const char* /*name*/, unsigned /*flags*/, hid_t access, haddr_t /*most*/) {
    Store* const store = static_cast<const DriverInfo*>(H5Pget_driver_info(access))->store;
    store->set_end_of_allocation(0);
    return &(new DriverFile{{}, store})->base;
  };
  driver.close = [](H5FD_t* file) {
    delete reinterpret_cast<DriverFile*>(file);
    return 0;
  };
  driver.query = [](const H5FD_t* /*file*/, unsigned long* flags) {
    *flags = H5FD_FEAT_SUPPORTS_SWMR_IO;
    return 0;
  };
  driver.get_eoa = [](const H5FD_t* file, H5FD_mem_t /*type*/) -> haddr_t {
    return StoreOf(file).end_of_allocation();
  };
  driver.set_eoa = [](H5FD_t* file, H5FD_mem_t /*type*/, haddr_t end) {
    StoreOf(file).set_end_of_allocation(end);
    return 0;
  };
  driver.get_eof = [](const H5FD_t* file, H5FD_mem_t /*type*/) -> haddr_t {
    return StoreOf(file).end_of_file();
  };
  driver.read = [](H5FD_t* file, H5FD_mem_t /*type*/, hid_t /*transfer*/, haddr_t offset,
                   size_t size, void* bytes) {
    StoreOf(file).Read(offset, {static_cast<std::byte*>(bytes), size});
    return 0;
  };
  driver.write = [](H5FD_t* file, H5FD_mem_t type, hid_t /*transfer*/, haddr_t offset, size_t size,
                    const void* bytes) {
    StoreOf(file).Write(offset, {static_cast<const std::byte*>(bytes), size},
                        type == H5FD_MEM_DRAW);
    return 0;
  };
  // The journal has the lock. But without these, libhdf5 would not mark the file as open.
  driver.lock = [](H5FD_t* /*file*/, hbool_t /*to_write*/) { return 0; };
  driver.unlock = [](H5FD_t* /*file*/) { return 0; };
  return driver;
}

}  // namespace

Handle AccessThrough(Store& store) {
  CatchFailures();
  static const H5FD_class_t driver = DescribeDriver();
  static const hid_t id = H5FDregister(&driver);
  [[maybe_unused]] static const herr_t filter = RegisterBloscFilter();
  Handle access(H5Pcreate(H5P_FILE_ACCESS));
  const DriverInfo info{&store};
  H5Pset_driver(access, id, &info);
  // The oldest that has SWMR.
  H5Pset_libver_bounds(access, H5F_LIBVER_V110, H5F_LIBVER_V110);
  return access;
}

}  // namespace rdmad::recording::hdf5

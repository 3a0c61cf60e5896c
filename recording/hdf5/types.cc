#include "recording/hdf5/types.h"

namespace rdmad::recording::hdf5 {
namespace {

Handle FloatType(size_t bytes) {
  Handle type = CopyOf(bytes == 8 ? H5T_IEEE_F64LE : H5T_IEEE_F32LE);
  if (bytes == 2) {
    H5Tset_fields(type, 15, 10, 5, 0, 10);
    H5Tset_size(type, 2);
    H5Tset_ebias(type, 15);
  }
  return type;
}

Handle IntegerType(size_t bytes, bool is_signed) {
  Handle type = CopyOf(bytes == 1   ? H5T_STD_U8LE
                       : bytes == 2 ? H5T_STD_U16LE
                       : bytes == 4 ? H5T_STD_U32LE
                                    : H5T_STD_U64LE);
  if (is_signed) H5Tset_sign(type, H5T_SGN_2);
  return type;
}

}  // namespace

Handle TypeOf(const ArrayFormat& array) {
  const bool is_big_endian = array.dtype.starts_with('>');
  const char kind = array.dtype.empty() ? 'u' : array.dtype[is_big_endian ? 1 : 0];
  Handle type = kind == 'f'   ? FloatType(array.element_bytes)
                : kind == 'c' ? FloatType(array.element_bytes / 2)
                              : IntegerType(array.element_bytes, kind == 'i');
  if (is_big_endian) H5Tset_order(type, H5T_ORDER_BE);
  return kind == 'c' ? CompoundType({{"r", type}, {"i", type}}) : std::move(type);
}

Handle BoolType() {
  Handle type(H5Tenum_create(H5T_STD_I8LE));
  for (const int8_t value : {0, 1}) H5Tenum_insert(type, value == 1 ? "TRUE" : "FALSE", &value);
  return type;
}

Handle TextType(size_t bytes) {
  Handle type = CopyOf(H5T_C_S1);
  H5Tset_size(type, bytes);
  if (bytes != H5T_VARIABLE) H5Tset_strpad(type, H5T_STR_NULLPAD);
  H5Tset_cset(type, H5T_CSET_UTF8);
  return type;
}

Handle CompoundType(const Members& members) {
  size_t bytes = 0;
  for (const auto& [name, member] : members) bytes += H5Tget_size(member);
  Handle type(H5Tcreate(H5T_COMPOUND, bytes));
  bytes = 0;
  for (const auto& [name, member] : members) {
    H5Tinsert(type, name.c_str(), std::exchange(bytes, bytes + H5Tget_size(member)), member);
  }
  return type;
}

}  // namespace rdmad::recording::hdf5

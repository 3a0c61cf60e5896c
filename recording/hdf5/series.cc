#include "recording/hdf5/series.h"

#include <array>

#include "recording/hdf5/compressor.h"

namespace rdmad::recording::hdf5 {

Handle SpaceOf(const std::vector<hsize_t>& lengths) {
  return Handle(H5Screate_simple(static_cast<int>(lengths.size()), lengths.data(), nullptr));
}

uint64_t Series::Shape::row_bytes() const {
  uint64_t bytes = H5Tget_size(type);
  for (const hsize_t length : lengths) bytes *= length;
  return bytes;
}

std::vector<hsize_t> Series::Shape::Lengths(hsize_t rows) const {
  std::vector<hsize_t> all = lengths;
  all.insert(all.begin(), rows);
  return all;
}

Handle Series::Create(hid_t file, const Shape& shape) {
  const int rank = static_cast<int>(shape.lengths.size()) + 1;
  const Handle space(
      H5Screate_simple(rank, shape.Lengths(0).data(), shape.Lengths(H5S_UNLIMITED).data()));
  const Handle creation(H5Pcreate(H5P_DATASET_CREATE));
  H5Pset_chunk(creation, rank, shape.Lengths(shape.rows_per_chunk).data());
  H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER);
  H5Pset_obj_track_times(creation, false);
  if (shape.is_compressed) {
    SetBloscFilter(creation, H5Tget_size(shape.type), shape.rows_per_chunk * shape.row_bytes());
  }
  return Handle(
      H5Dcreate2(file, shape.path.c_str(), shape.type, space, H5P_DEFAULT, creation, H5P_DEFAULT));
}

Series::Series(hid_t file, const Shape& shape)
    : shape_(&shape),
      dataset_(H5Dopen2(file, shape.path.c_str(), H5P_DEFAULT)),
      row_bytes_(shape.row_bytes()),
      lengths_(shape.Lengths(0)) {
  const int rank = static_cast<int>(lengths_.size());
  const Handle space(H5Dget_space(dataset_));
  if (H5Sget_simple_extent_ndims(space) != rank) return;
  H5Sget_simple_extent_dims(space, lengths_.data(), nullptr);
  is_readable_ =
      lengths_ == shape.Lengths(rows()) && H5Tequal(Handle(H5Dget_type(dataset_)), shape.type) > 0;
  const Handle creation(H5Dget_create_plist(dataset_));
  std::vector<hsize_t> chunk(rank);
  is_writable_ = is_readable_ && H5Pget_layout(creation) == H5D_CHUNKED &&
                 H5Pget_chunk(creation, rank, chunk.data()) == rank &&
                 chunk == shape.Lengths(shape.rows_per_chunk) &&
                 H5Pget_nfilters(creation) == (shape.is_compressed ? 1 : 0);
}

void Series::Resize(uint64_t rows) {
  if (std::exchange(lengths_[0], rows) != rows) H5Dset_extent(dataset_, lengths_.data());
}

Series::Selection Series::Select(uint64_t first_row, size_t bytes) const {
  const std::vector<hsize_t> counts = shape_->Lengths(bytes / row_bytes_);
  const std::array<hsize_t, H5S_MAX_RANK> start = {first_row};
  Selection selection{SpaceOf(counts), SpaceOf(lengths_)};
  H5Sselect_hyperslab(selection.in_file, H5S_SELECT_SET, start.data(), nullptr, counts.data(),
                      nullptr);
  return selection;
}

void Series::Read(uint64_t first_row, std::span<std::byte> rows) const {
  if (rows.empty()) return;
  // libhdf5 leaves the rows of a chunk that is not there as they are.
  std::fill(rows.begin(), rows.end(), std::byte{0});
  const auto [in_memory, in_file] = Select(first_row, rows.size());
  H5Dread(dataset_, shape_->type, in_memory, in_file, H5P_DEFAULT, rows.data());
}

void Series::Write(uint64_t first_row, std::span<const std::byte> rows) const {
  if (rows.empty()) return;
  const auto [in_memory, in_file] = Select(first_row, rows.size());
  H5Dwrite(dataset_, shape_->type, in_memory, in_file, H5P_DEFAULT, rows.data());
}

void Series::WriteChunk(uint64_t first_row, std::span<const std::byte> chunk) const {
  const std::array<hsize_t, H5S_MAX_RANK> start = {first_row};
  H5Dwrite_chunk(dataset_, H5P_DEFAULT, 0, start.data(), chunk.size(), chunk.data());
}

}  // namespace rdmad::recording::hdf5

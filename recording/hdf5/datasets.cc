#include "recording/hdf5/datasets.h"

#include <algorithm>

#include "base/status.h"
#include "recording/hdf5/nexus.h"

namespace rdmad::recording::hdf5 {
namespace {

bool HoldsForAll(const Datasets& self, bool (Series::*holds)() const) {
  return std::ranges::all_of(self.columns, holds) &&
         std::ranges::all_of(std::array{&self.arrays, &self.stream, &self.events},
                             [&](const auto* series) { return !*series || (**series.*holds)(); });
}

}  // namespace

absl::StatusOr<std::unique_ptr<Datasets>> Datasets::Open(Handle file, const Path& path) {
  RDMAD_ASSIGN_OR_RETURN(Description description, ReadDescription(file, path));
  absl::StatusOr<Schema> laid_out = Schema::Of(description.contents);
  if (!laid_out.ok()) return WithContext(QuotePath(path), laid_out.status());
  std::unique_ptr<Datasets> self(
      new Datasets{std::move(file), std::move(description), *std::move(laid_out)});
  const Schema& schema = self->schema;
  for (const Series::Shape& column : schema.columns())
    self->columns.emplace_back(self->file, column);
  if (schema.arrays()) self->arrays.emplace(self->file, *schema.arrays());
  if (schema.stream()) self->stream.emplace(self->file, *schema.stream());
  self->events.emplace(self->file, schema.events());
  RDMAD_RETURN_IF_ERROR(TakeFailure("open the datasets of", path));
  if (HoldsForAll(*self, &Series::is_readable)) return self;
  return absl::FailedPreconditionError(
      QuotePath(path) + " has datasets that are not as they were recorded; open it with h5py");
}

uint64_t Datasets::NumberAt(size_t column, uint64_t row) const {
  uint64_t number = 0;
  columns[column].Read(row, BytesOf(number));
  return number;
}

bool Datasets::is_writable() const { return HoldsForAll(*this, &Series::is_writable); }

}  // namespace rdmad::recording::hdf5

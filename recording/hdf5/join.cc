#include "recording/hdf5/join.h"

#include <array>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_replace.h"
#include "base/status.h"
#include "recording/hdf5/hdf5_reader.h"
#include "recording/hdf5/nexus.h"

namespace rdmad::recording::hdf5 {
namespace {

constexpr std::string_view kOffsets = "/entry/data/offset";
constexpr std::string_view kIntegrities = "/entry/data/integrity";

struct Surveyed {
  Path path;
  // By dataset.
  std::map<std::string, uint64_t> rows;
};

struct Survey {
  Description description;
  std::vector<Surveyed> parts;
  std::optional<int64_t> start_ns;
  int64_t end_ns = 0;
};

// Those of another recording are left out.
absl::StatusOr<Survey> SurveyParts(const std::map<uint32_t, Path>& parts) {
  Survey survey;
  for (auto part = parts.rbegin(); part != parts.rend(); ++part) {
    Findings findings;
    RDMAD_ASSIGN_OR_RETURN(const auto reader, Hdf5Reader::Open(part->second, false, findings));
    const Datasets& datasets = reader->datasets();
    if (survey.parts.empty()) {
      survey.description = datasets.description;
      survey.description.joined = {.last_part = part->first};
    }
    if (datasets.description.header.endpoint_id != survey.description.header.endpoint_id) continue;
    survey.description.joined->first_part = part->first;
    Surveyed& found = *survey.parts.insert(survey.parts.begin(), {part->second});
    const uint64_t count = datasets.frame_count();
    for (const Series::Shape* shape : datasets.schema.All()) found.rows[shape->path] = count;
    found.rows[datasets.schema.events().path] = datasets.events->rows();
    if (datasets.stream) found.rows[datasets.stream->shape().path] = datasets.stream->rows();
    if (count == 0) continue;
    if (!survey.start_ns) survey.end_ns = static_cast<int64_t>(datasets.NumberAt(1, count - 1));
    survey.start_ns = datasets.NumberAt(1, 0);
  }
  survey.description.header.part = 0;
  return survey;
}

Handle CreateVirtual(hid_t file, const Series::Shape& shape, std::vector<Surveyed>& parts) {
  uint64_t all = 0;
  for (Surveyed& part : parts) all += part.rows[shape.path];
  const Handle space = SpaceOf(shape.Lengths(all));
  const Handle creation(H5Pcreate(H5P_DATASET_CREATE));
  // HDF5 gives this for the rows of a part that is gone, and no error.
  const auto damaged = static_cast<uint8_t>(Integrity::kDamaged);
  if (shape.path == kIntegrities) H5Pset_fill_value(creation, shape.type, &damaged);
  std::array<hsize_t, H5S_MAX_RANK> start{};
  for (Surveyed& part : parts) {
    const std::vector<hsize_t> lengths = shape.Lengths(part.rows[shape.path]);
    if (lengths[0] == 0) continue;
    H5Sselect_hyperslab(space, H5S_SELECT_SET, start.data(), nullptr, lengths.data(), nullptr);
    const std::string name = absl::StrReplaceAll(part.path.filename().native(), {{"%", "%%"}});
    H5Pset_virtual(creation, space, name.c_str(), shape.path.c_str(), SpaceOf(lengths));
    start[0] += lengths[0];
  }
  H5Sselect_all(space);
  return Handle(
      H5Dcreate2(file, shape.path.c_str(), shape.type, space, H5P_DEFAULT, creation, H5P_DEFAULT));
}

// Each part's start at 0, so these are the one column that is copied.
absl::Status CopyOffsets(hid_t file, Store& store, const Schema& schema,
                         std::vector<Surveyed>& parts) {
  constexpr uint64_t kRowsAtOnce = 1 << 16;
  const auto shape = std::ranges::find(schema.columns(), kOffsets, &Series::Shape::path);
  Series joined(file, *shape);
  uint64_t earlier_bytes = 0;
  for (Surveyed& part : parts) {
    Findings findings;
    RDMAD_ASSIGN_OR_RETURN(const auto reader, Hdf5Reader::Open(part.path, false, findings));
    const Series own(reader->datasets().file, *shape);
    for (uint64_t row = 0, count = part.rows[shape->path]; row < count; row += kRowsAtOnce) {
      std::vector<uint64_t> offsets(std::min(kRowsAtOnce, count - row));
      own.Read(row, std::as_writable_bytes(std::span(offsets)));
      for (uint64_t& offset : offsets) offset += earlier_bytes;
      joined.Resize(joined.rows() + offsets.size());
      joined.Write(joined.rows() - offsets.size(), std::as_bytes(std::span(offsets)));
      RDMAD_RETURN_IF_ERROR(TakeFailure("join", part.path));
      RDMAD_RETURN_IF_ERROR(store.Commit());
    }
    earlier_bytes += part.rows[schema.stream()->path];
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status JoinParts(const Path& recording, const std::map<uint32_t, Path>& parts) {
  RDMAD_ASSIGN_OR_RETURN(Survey survey, SurveyParts(parts));
  RDMAD_ASSIGN_OR_RETURN(const Schema schema, Schema::Of(survey.description.contents));
  const Path unfinished = recording.native() + ".joining";
  RDMAD_RETURN_IF_ERROR(RemoveFile(unfinished));
  RDMAD_ASSIGN_OR_RETURN(File made, File::Open(unfinished, File::Mode::kCreate));
  const absl::Cleanup remove = [&] { RemoveFile(unfinished).IgnoreError(); };
  Store store(std::make_shared<File>(std::move(made)));
  {
    const Handle file = store.CreateFile();
    LayOut(file, survey.description, schema, [&](const Series::Shape& shape) {
      return shape.path == kOffsets ? Series::Create(file, shape)
                                    : CreateVirtual(file, shape, survey.parts);
    });
    if (survey.start_ns) SetTimes(file, *survey.start_ns, survey.end_ns);
    RDMAD_RETURN_IF_ERROR(TakeFailure("write", recording));
    if (schema.stream()) RDMAD_RETURN_IF_ERROR(CopyOffsets(file, store, schema, survey.parts));
  }
  RDMAD_RETURN_IF_ERROR(TakeFailure("write", recording));
  RDMAD_RETURN_IF_ERROR(store.Commit());
  RDMAD_RETURN_IF_ERROR(store.file().Sync());
  std::error_code error;
  std::filesystem::rename(unfinished, recording, error);
  if (error) return SystemError(error.value(), "cannot create " + QuotePath(recording));
  return store.file().SyncFolder();
}

}  // namespace rdmad::recording::hdf5

#include "recording/hdf5/nexus.h"

#include <nlohmann/json.hpp>
#include <set>

#include "absl/time/time.h"
#include "base/clock.h"
#include "base/status.h"
#include "base/version.h"
#include "recording/hdf5/types.h"
#include "recording/index.h"

namespace rdmad::recording::hdf5 {
namespace {

constexpr const char* kOwnGroup = "/entry/rdmad";
constexpr const char* kDescriptionName = "description";
constexpr size_t kLongestDescription = 16 << 20;

Handle Scalar() { return Handle(H5Screate(H5S_SCALAR)); }

void SetAttribute(hid_t object, const char* name, hid_t type, hid_t space, const void* value) {
  H5Awrite(Handle(H5Acreate2(object, name, type, space, H5P_DEFAULT, H5P_DEFAULT)), type, value);
}

void SetText(hid_t object, const char* name, const std::string& text) {
  const char* const start = text.c_str();
  if (!text.empty()) SetAttribute(object, name, TextType(H5T_VARIABLE), Scalar(), &start);
}

Handle Utf8Links() {
  Handle links(H5Pcreate(H5P_LINK_CREATE));
  H5Pset_char_encoding(links, H5T_CSET_UTF8);
  return links;
}

Handle AddGroup(hid_t file, const std::string& path, const std::string& nexus_class) {
  Handle group(H5Gcreate2(file, path.c_str(), Utf8Links(), H5P_DEFAULT, H5P_DEFAULT));
  SetText(group, "NX_class", nexus_class);
  return group;
}

void AddValue(hid_t file, const std::string& path, hid_t type, const void* value) {
  const Handle dataset(
      H5Dcreate2(file, path.c_str(), type, Scalar(), Utf8Links(), H5P_DEFAULT, H5P_DEFAULT));
  H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, value);
}

void AddText(hid_t file, const std::string& path, const std::string& text) {
  AddValue(file, path, TextType(std::max<size_t>(text.size(), 1)), text.c_str());
}

// Always as long.
std::string FormatIso(int64_t time_ns) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%E6SZ", absl::FromUnixNanos(time_ns),
                          absl::UTCTimeZone());
}

// JSON's numbers have no leading zero, so "007" stays as it is. So does a whole one that is too
// long.
void AddMetadatum(hid_t file, const std::string& path, const Metadatum& datum) {
  const auto json = nlohmann::json::parse(datum.is_text ? "" : datum.value, nullptr, false);
  if (json.is_number_unsigned() && json.get<uint64_t>() > INT64_MAX) {
    const auto number = json.get<uint64_t>();
    AddValue(file, path, H5T_STD_U64LE, &number);
  } else if (json.is_number_integer()) {
    const auto number = json.get<int64_t>();
    AddValue(file, path, H5T_STD_I64LE, &number);
  } else if (json.is_number() && datum.value.find_first_of(".eE") != std::string::npos) {
    const auto number = json.get<double>();
    AddValue(file, path, H5T_IEEE_F64LE, &number);
  } else {
    AddText(file, path, datum.value);
  }
}

void AddMetadata(hid_t file, const std::vector<Metadatum>& metadata) {
  AddGroup(file, "/entry/metadata", "NXcollection");
  std::set<std::string> groups;
  for (const Metadatum& datum : metadata) {
    for (size_t end = datum.key.find('/'); end != std::string::npos;
         end = datum.key.find('/', end + 1)) {
      const std::string group = "/entry/metadata/" + datum.key.substr(0, end);
      if (groups.insert(group).second) AddGroup(file, group, "NXcollection");
    }
    AddMetadatum(file, "/entry/metadata/" + datum.key, datum);
    if (datum.key == "title") AddText(file, "/entry/title", datum.value);
  }
}

// What lets a viewer plot it unasked.
void DescribePlot(hid_t file, const Schema& schema) {
  const Handle group(H5Gopen2(file, "/entry/data", H5P_DEFAULT));
  SetText(group, "signal", "data");
  if (!schema.arrays()) return;
  const size_t rank = schema.arrays()->lengths.size();
  std::vector<const char*> axes(rank + 1, ".");
  axes[0] = "sequence";
  SetAttribute(group, "axes", TextType(H5T_VARIABLE), SpaceOf({axes.size()}), axes.data());
  const int32_t first = 0;
  SetAttribute(group, "sequence_indices", H5T_STD_I32LE, Scalar(), &first);
  SetText(Handle(H5Dopen2(group, "data", H5P_DEFAULT)), "interpretation",
          rank > 1 ? "image" : "spectrum");
}

}  // namespace

void LayOut(hid_t file, const Description& description, const Schema& schema,
            const std::function<Handle(const Series::Shape&)>& create) {
  SetText(file, "NX_class", "NXroot");
  SetText(file, "default", "entry");
  SetText(file, "creator", "rdmactl " + std::string(rdmad::kVersion));
  SetText(AddGroup(file, "/entry", "NXentry"), "default", "data");
  AddGroup(file, "/entry/data", "NXdata");
  const std::string json = description.ToJson();
  SetAttribute(AddGroup(file, kOwnGroup, "NXcollection"), kDescriptionName, TextType(json.size()),
               Scalar(), json.data());
  AddText(file, "/entry/rdmad/endpoint", EndpointNameOf(description.header));
  AddText(file, "/entry/rdmad/settings", description.contents.settings);
  const std::string now = FormatIso(UnixNanos());
  for (const char* path : {"/entry/start_time", "/entry/end_time"}) AddText(file, path, now);
  AddMetadata(file, description.contents.metadata);
  for (const Series::Shape* shape : schema.All()) {
    const Handle dataset = create(*shape);
    SetText(dataset, "units", shape->units);
    SetText(dataset, "description", shape->description);
  }
  DescribePlot(file, schema);
}

void SetTimes(hid_t file, int64_t start_ns, int64_t end_ns) {
  for (const auto& [path, time_ns] :
       {std::pair("/entry/start_time", start_ns), std::pair("/entry/end_time", end_ns)}) {
    const std::string text = FormatIso(time_ns);
    H5Dwrite(Handle(H5Dopen2(file, path, H5P_DEFAULT)), TextType(text.size()), Scalar(), Scalar(),
             H5P_DEFAULT, text.data());
  }
}

absl::StatusOr<Description> ReadDescription(hid_t file, const Path& path) {
  RDMAD_RETURN_IF_ERROR(TakeFailure("open", path));
  const Handle attribute(
      H5Aopen_by_name(file, kOwnGroup, kDescriptionName, H5P_DEFAULT, H5P_DEFAULT));
  const Handle type(H5Aget_type(attribute));
  const bool is_text = H5Tget_class(type) == H5T_STRING && H5Tis_variable_str(type) == 0 &&
                       H5Sget_simple_extent_npoints(Handle(H5Aget_space(attribute))) == 1 &&
                       H5Tget_size(type) <= kLongestDescription;
  std::string json(is_text ? H5Tget_size(type) : 0, '\0');
  if (is_text) H5Aread(attribute, type, json.data());
  if (!TakeFailure("read", path).ok() || !is_text) {
    return absl::InvalidArgumentError(
        QuotePath(path) +
        " is HDF5, but rdmactl has not written it, or it is damaged; open it with h5py or silx");
  }
  return Description::Parse(json, path);
}

}  // namespace rdmad::recording::hdf5

#include "recording/hdf5/description.h"

#include <nlohmann/json.hpp>

#include "absl/strings/str_format.h"
#include "recording/index.h"

namespace rdmad::recording::hdf5 {
namespace {

// Gives `visit` each plain member, with its name.
template <typename Self, typename Visit>
void ForEachMember(Self& self, Visit visit) {
  visit("part", self.header.part);
  visit("endpoint_id", self.header.endpoint_id);
  visit("earlier_frames", self.header.earlier_frames);
  visit("earlier_end_sequence", self.header.earlier_end_sequence);
  visit("earlier_events", self.header.earlier_events);
  visit("reader_checksum", self.header.reader_checksum);
  visit("layout", self.contents.layout);
  visit("longest_frame", self.contents.longest_frame);
  visit("has_frame_numbers", self.contents.has_frame_numbers);
  visit("has_sources", self.contents.has_sources);
  visit("has_sender_metadata", self.contents.has_sender_metadata);
  visit("is_compressed", self.contents.is_compressed);
  visit("settings", self.contents.settings);
}

}  // namespace

std::string Description::ToJson() const {
  nlohmann::json json = {{"version", kVersion},
                         {"endpoint", EndpointNameOf(header)},
                         {"metadata", nlohmann::json::array()}};
  ForEachMember(*this, [&](const char* name, const auto& value) { json[name] = value; });
  for (const Metadatum& each : contents.metadata) {
    json["metadata"].push_back({each.key, each.value, each.is_text});
  }
  if (joined) json["joins"] = {joined->first_part, joined->last_part};
  return json.dump(-1, ' ', /*ensure_ascii=*/true, nlohmann::json::error_handler_t::replace);
}

absl::StatusOr<Description> Description::Parse(std::string_view text, const Path& path) {
  Description self;
  try {
    const auto json = nlohmann::json::parse(text);
    if (json.at("version").get_to(self.header.version) > kVersion) {
      return absl::UnimplementedError(absl::StrFormat(
          "%s has format version %d, and this release knows up to %d; use a newer rdmactl",
          QuotePath(path), self.header.version, kVersion));
    }
    ForEachMember(self, [&](const char* name, auto& value) { json.at(name).get_to(value); });
    auto& name = self.header.endpoint_name;
    json.at("endpoint").get<std::string>().copy(name.data(), name.size());
    for (const auto& each : json.at("metadata")) {
      self.contents.metadata.push_back({each.at(0), each.at(1), each.at(2)});
    }
    if (json.contains("joins")) self.joined = {json["joins"].at(0), json["joins"].at(1)};
  } catch (const nlohmann::json::exception&) {
    return absl::DataLossError(QuotePath(path) +
                               " has a corrupt description; h5py may still read its datasets");
  }
  return self;
}

}  // namespace rdmad::recording::hdf5

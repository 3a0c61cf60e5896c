#include "config/kept_endpoint.h"

#include "base/status.h"

namespace rdmad::config {

absl::StatusOr<v1::KeptEndpoint> ReadKeptEndpoint(const state::Path& folder, uint64_t id) {
  const state::Path path = state::FileOf(folder, id, state::kSettings);
  RDMAD_ASSIGN_OR_RETURN(const std::string content, state::ReadSealed(path));
  v1::KeptEndpoint endpoint;
  if (endpoint.ParseFromString(content) && endpoint.last().id() == id) return endpoint;
  return state::Corrupt(path, "it is not this endpoint's");
}

std::string RegionFileOf(const v1::KeptEndpoint& endpoint) {
  return state::Path(endpoint.last().region().path()).filename();
}

absl::Status RemoveUnusedRegions(const state::Path& folder) {
  std::set<std::string> used;
  for (const uint64_t id : state::FindEndpoints(folder)) {
    const absl::StatusOr<v1::KeptEndpoint> endpoint = ReadKeptEndpoint(folder, id);
    if (!endpoint.ok()) return absl::OkStatus();
    used.insert(RegionFileOf(*endpoint));
  }
  return state::RemoveRegions(folder, used);
}

}  // namespace rdmad::config

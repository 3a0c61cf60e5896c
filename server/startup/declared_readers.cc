#include "server/startup/declared_readers.h"

namespace rdmad {
namespace {

// Each name, and whether it is a group's.
using Kinds = std::set<std::pair<std::string, bool>>;

Kinds KindsOf(const v1::CreateEndpointRequest& request) {
  Kinds kinds;
  for (const std::string& name : request.readers()) kinds.emplace(name, false);
  for (const std::string& name : request.groups()) kinds.emplace(name, true);
  return kinds;
}

}  // namespace

bool DifferOnlyInReaders(EndpointConfig one, const EndpointConfig& other) {
  one.readers = other.readers;
  one.groups = other.groups;
  return AskForTheSame(one, other);
}

ReaderChange ReaderChange::Between(const v1::CreateEndpointRequest& before,
                                   const v1::CreateEndpointRequest& after) {
  const Kinds old = KindsOf(before);
  const Kinds wanted = KindsOf(after);
  ReaderChange change;
  for (const auto& [name, is_group] : wanted) {
    if (!old.contains({name, is_group})) change.added.emplace(name, is_group);
  }
  for (const auto& [name, is_group] : old) {
    if (!wanted.contains({name, is_group})) change.removed.insert(name);
  }
  return change;
}

absl::Status ReaderChange::ApplyTo(NamedEndpoint& endpoint, bool force) const {
  absl::Status status;
  const auto declare = [&] {
    for (const auto& reader : added) {
      status.Update(endpoint.WithRoomForReader(reader.first, {}, [&](Endpoint& inner) {
        inner.DeclareReader(reader.first, reader.second);
        return absl::OkStatus();
      }));
    }
  };
  // These first, so that it is never without a named reader, and so not kept.
  declare();
  for (const std::string& name : removed) {
    v1::DeleteReaderRequest request;
    request.set_reader(name);
    request.set_force(force);
    const absl::Status deleted = endpoint.DeleteReader(request).status();
    if (!absl::IsNotFound(deleted)) status.Update(deleted);
  }
  // For one that has become a group, or the other way round.
  if (status.ok()) declare();
  return status;
}

}  // namespace rdmad

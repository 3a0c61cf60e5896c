#include "server/startup/declared_readers.h"

namespace rdmad {

bool DifferOnlyInReaders(EndpointConfig one, const EndpointConfig& other) {
  one.readers = other.readers;
  return AskForTheSame(one, other);
}

ReaderChange ReaderChange::Between(const v1::CreateEndpointRequest& before,
                                   const v1::CreateEndpointRequest& after) {
  ReaderChange change{{after.readers().begin(), after.readers().end()},
                      {before.readers().begin(), before.readers().end()}};
  for (const std::string& name : before.readers()) change.added.erase(name);
  for (const std::string& name : after.readers()) change.removed.erase(name);
  return change;
}

absl::Status ReaderChange::ApplyTo(NamedEndpoint& endpoint, bool force) const {
  absl::Status status;
  // These first, so that it is never without a named reader, and so not kept.
  for (const std::string& name : added) {
    status.Update(endpoint.WithRoomForReader(name, {}, [&](Endpoint& inner) {
      inner.DeclareReader(name);
      return absl::OkStatus();
    }));
  }
  for (const std::string& name : removed) {
    v1::DeleteReaderRequest request;
    request.set_reader(name);
    request.set_force(force);
    const absl::Status deleted = endpoint.DeleteReader(request).status();
    if (!absl::IsNotFound(deleted)) status.Update(deleted);
  }
  return status;
}

}  // namespace rdmad

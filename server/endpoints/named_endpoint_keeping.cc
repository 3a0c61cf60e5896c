// What a NamedEndpoint leaves for the next daemon.
#include <utility>

#include "base/status.h"
#include "server/endpoints/named_endpoint.h"
#include "server/messages/responses.h"

namespace rdmad {

absl::Status NamedEndpoint::KeepIn(state::Path path, v1::KeptEndpoint kept) {
  file_.Open(std::move(path), std::move(kept));
  return WriteSettings();
}

void NamedEndpoint::Redeclare(const v1::CreateEndpointRequest& request,
                              v1::KeptEndpoint::Origin origin) {
  file_
      .Update([&](v1::KeptEndpoint& kept) {
        *kept.mutable_request() = request;
        kept.set_origin(origin);
        return absl::OkStatus();
      })
      .IgnoreError();
}

absl::Status NamedEndpoint::WriteSettings(bool was_drained) {
  return file_.Update([&](v1::KeptEndpoint& kept) -> absl::Status {
    RDMAD_ASSIGN_OR_RETURN(const ConnectionState now, connection_.state());
    const v1::Endpoint before = std::exchange(*kept.mutable_last(), ToProto(name_, now));
    v1::Endpoint& last = *kept.mutable_last();
    const bool has_link = now.link.kind() != v1::Link::KIND_UNSPECIFIED;
    if (!first_generation_) first_generation_ = now.generation;
    is_untouched_ &= now.generation == *first_generation_ && !now.remote && !has_link;
    if (has_link) *last.mutable_link() = now.link;
    if (now.remote) kept.set_peer_gid(now.remote->gid.ToString());
    if (is_untouched_) {
      // The connection that an earlier daemon had is still to be made again.
      if (before.has_link()) *last.mutable_link() = before.link();
      if (before.has_remote()) *last.mutable_remote() = before.remote();
    } else {
      kept.set_has_partner(now.partner.has_value());
    }
    kept.set_was_drained(was_drained);
    return With({}, [&](Endpoint& endpoint) {
      kept.set_can_move(endpoint.can_move());
      return absl::OkStatus();
    });
  });
}

absl::Status NamedEndpoint::Checkpoint(bool anew) {
  const absl::Status noted =
      With({}, [&](Endpoint& endpoint) { return endpoint.Checkpoint(anew); });
  // It has just been deleted.
  if (absl::IsNotFound(noted)) return absl::OkStatus();
  RDMAD_RETURN_IF_ERROR(noted);
  return file_.Retry(anew);
}

void NamedEndpoint::Suspend() {
  With({}, [](Endpoint& endpoint) {
    endpoint.Suspend();
    return absl::OkStatus();
  }).IgnoreError();
  // With its link, which the next daemon makes again.
  WriteSettings(/*was_drained=*/true).IgnoreError();
  file_.Freeze();
  connection_.EndForGood();
}

absl::StatusOr<bool> NamedEndpoint::Leave() {
  absl::StatusOr<bool> is_kept = false;
  RDMAD_RETURN_IF_ERROR(With({}, [&](Endpoint& endpoint) {
    is_kept = endpoint.Keep();
    return absl::OkStatus();
  }));
  if (is_kept.ok() && !*is_kept) {
    RDMAD_RETURN_IF_ERROR(Destroy({}, /*force=*/true).status());
    return false;
  }
  const absl::Status written = file_.Retry(false);
  Free();
  return written.ok() ? is_kept : written;
}

}  // namespace rdmad

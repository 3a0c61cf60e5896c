#pragma once

#include <functional>
#include <memory>
#include <shared_mutex>
#include <string>

#include "dataplane/endpoint.h"
#include "rdmad/v1/control.pb.h"
#include "rdmad/v1/data.pb.h"
#include "rdmad/v1/endpoint.pb.h"
#include "server/send_staging.h"
#include "server/task_pool.h"

namespace rdmad {

// An endpoint as calls share it. They may hold this past a delete, but the queue pair, port and
// memory are freed by the delete itself; later calls get NOT_FOUND. Thread-safe.
class NamedEndpoint : public std::enable_shared_from_this<NamedEndpoint> {
 public:
  NamedEndpoint(std::string name, EndpointConfig requested, std::unique_ptr<Endpoint> endpoint);

  const std::string& name() const { return name_; }
  const EndpointConfig& requested() const { return requested_; }

  // Runs `action` on the endpoint, if that still exists at `generation`. Errors get its name.
  absl::Status With(std::optional<Generation> generation,
                    const std::function<absl::Status(Endpoint&)>& action);

  absl::StatusOr<v1::Endpoint> Describe(std::optional<Generation> generation = {});

  // `done` is called once, on `pool` or before this returns.
  void Send(const v1::SendRequest& request, TaskPool& pool, const SendDone& done);

  // These two return what they have deleted as it was last.
  absl::StatusOr<v1::Reader> DeleteReader(const v1::DeleteReaderRequest& request);
  absl::StatusOr<v1::Endpoint> Destroy(std::optional<Generation> generation, bool force);

 private:
  v1::Endpoint DescribeLocked() const;

  const std::string name_;
  const EndpointConfig requested_;
  // Shared by every call, and exclusive only to take away the two below.
  std::shared_mutex life_mutex_;
  std::unique_ptr<Endpoint> endpoint_;
  std::unique_ptr<SendStaging> staging_;
};

}  // namespace rdmad

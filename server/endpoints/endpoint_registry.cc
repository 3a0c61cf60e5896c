#include "server/endpoints/endpoint_registry.h"

#include "absl/strings/str_format.h"
#include "base/status.h"
#include "base/text.h"
#include "rpc/conversions.h"

namespace rdmad {
namespace {

constexpr size_t kMostDeleters = 128;

}  // namespace

class EndpointRegistry::NameLock {
 public:
  NameLock(EndpointRegistry& registry, const std::string& name) : registry_(registry), name_(name) {
    std::unique_lock lock(registry_.mutex_);
    registry_.name_unlocked_.wait(lock,
                                  [&] { return registry_.locked_names_.insert(name).second; });
  }

  ~NameLock() {
    const std::lock_guard lock(registry_.mutex_);
    registry_.locked_names_.erase(name_);
    registry_.name_unlocked_.notify_all();
  }

 private:
  EndpointRegistry& registry_;
  const std::string& name_;
};

absl::Status EndpointRegistry::CheckRoom(const Limits& limits, size_t count,
                                         const EndpointConfig& config) {
  if (count >= limits.endpoints) {
    return absl::ResourceExhaustedError(absl::StrFormat(
        "rdmad has %d endpoints, which is its limit; delete some, or raise its --max-endpoints",
        count));
  }
  return config.readers.size() > limits.readers ? TooManyReaders(limits.readers) : absl::OkStatus();
}

absl::StatusOr<EndpointRegistry::Handle> EndpointRegistry::Create(const std::string& name,
                                                                  const EndpointConfig& config) {
  const NameLock name_lock(*this, name);
  absl::StatusOr<Handle> existing = Find(name);
  if (existing.ok() && !AskForTheSame((*existing)->requested(), config)) {
    return absl::AlreadyExistsError(
        absl::StrFormat("endpoint %s exists with other settings, which `rdmactl get` shows; delete "
                        "it first, or use another name",
                        Quote(name)));
  }
  if (!absl::IsNotFound(existing.status())) return existing;

  std::unique_lock lock(mutex_);
  RDMAD_RETURN_IF_ERROR(CheckRoom(limits_, endpoints_.size() + coming_count_, config));
  ++coming_count_;
  lock.unlock();
  absl::StatusOr<Handle> made = Make(name, config);
  lock.lock();
  --coming_count_;
  if (made.ok()) endpoints_[name] = *made;
  return made;
}

absl::StatusOr<EndpointRegistry::Handle> EndpointRegistry::Make(const std::string& name,
                                                                const EndpointConfig& config) {
  // Only the pump touches what it points to.
  const auto self = std::make_shared<std::weak_ptr<NamedEndpoint>>();
  const auto on_change = [&events = events_, &pump = pump_, name,
                          self](const EndpointStatus& status) {
    events.Publish(pump, name, status);
    pump.Post([self] {
      if (const Handle named = self->lock()) named->connection().OnChange();
    });
  };
  const auto news = std::make_shared<StreamPump::Signal>(pump_);
  auto endpoint = dataplane_.CreateEndpoint(
      config, {.frames = {.wake_readers = [news] { news->Raise(); }}, .on_change = on_change});
  if (!endpoint.ok()) return WithContext("cannot create " + Quote(name), endpoint.status());
  const auto on_link = [&events = events_, &pump = pump_, name, id = (*endpoint)->status().id](
                           const v1::Link& link) { events.Publish(pump, name, id, link); };
  Handle named = std::make_shared<NamedEndpoint>(name, config, *std::move(endpoint), news, on_link,
                                                 limits_.readers);
  pump_.Post([self, weak = std::weak_ptr(named)] { *self = weak; });
  return named;
}

absl::StatusOr<EndpointRegistry::Handle> EndpointRegistry::Find(const std::string& name) const {
  RDMAD_RETURN_IF_ERROR(CheckEndpointName("name", name));
  const std::lock_guard lock(mutex_);
  RDMAD_RETURN_IF_ERROR(shutdown_);
  if (const auto found = endpoints_.find(name); found != endpoints_.end()) return found->second;
  return absl::NotFoundError(absl::StrFormat(
      "there is no endpoint %s; create it first, or see `rdmactl list` for the %d that there are",
      Quote(name), endpoints_.size()));
}

std::vector<EndpointRegistry::Handle> EndpointRegistry::List(const std::string& after,
                                                             size_t limit) const {
  const std::lock_guard lock(mutex_);
  std::vector<Handle> page;
  for (auto it = endpoints_.upper_bound(after); it != endpoints_.end() && page.size() < limit;
       ++it) {
    page.push_back(it->second);
  }
  return page;
}

absl::StatusOr<v1::Endpoint> EndpointRegistry::Delete(const std::string& name,
                                                      std::optional<Generation> generation,
                                                      bool force) {
  const NameLock name_lock(*this, name);
  RDMAD_ASSIGN_OR_RETURN(const Handle endpoint, Find(name));
  RDMAD_ASSIGN_OR_RETURN(v1::Endpoint last, endpoint->Destroy(generation, force));
  const std::lock_guard lock(mutex_);
  endpoints_.erase(name);
  return last;
}

void EndpointRegistry::Shutdown(absl::Status status) {
  std::unique_lock lock(mutex_);
  shutdown_ = std::move(status);
  name_unlocked_.wait(lock, [this] { return locked_names_.empty(); });
  const std::map<std::string, Handle> endpoints = std::exchange(endpoints_, {});
  lock.unlock();
  // Each delete is several round trips to a worker, which are slow on a busy host but overlap well.
  TaskPool deleters("rdmad-shutdown", std::min(endpoints.size(), kMostDeleters));
  for (const auto& [name, endpoint] : endpoints) {
    deleters.Post([endpoint = endpoint] { endpoint->Destroy({}, /*force=*/true).IgnoreError(); });
  }
}

}  // namespace rdmad

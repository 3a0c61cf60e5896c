#include "server/endpoints/endpoint_events.h"

#include <spdlog/spdlog.h>

#include <deque>

#include "absl/strings/str_format.h"
#include "server/messages/responses.h"

namespace rdmad {
namespace {

void Log(const v1::Endpoint& endpoint) {
  const std::string& name = endpoint.name();
  switch (endpoint.state()) {
    case v1::Endpoint::INIT:
      spdlog::info("{}: INIT at {}, {} engine: {}", name, endpoint.local().text(),
                   v1::Endpoint::Engine_Name(endpoint.engine()), endpoint.engine_reason());
      break;
    case v1::Endpoint::RTS:
      spdlog::info("{}: RTS with {}, MTU {}", name, endpoint.remote().text(),
                   endpoint.path_mtu_bytes());
      break;
    case v1::Endpoint::ERROR:
      spdlog::warn("{}: ERROR: {}", name, endpoint.error());
      break;
    case v1::Endpoint::WAITING:
      spdlog::warn("{}: WAITING, and will be made when it can be: {}", name, endpoint.error());
      break;
    case v1::Endpoint::STOPPED:
      spdlog::info("{}: stopped", name);
      break;
    case v1::Endpoint::DELETED:
      spdlog::info("{}: deleted", name);
      break;
    default:
      break;
  }
}

void Log(const std::string& name, const v1::Link& link) {
  spdlog::log(link.error().empty() ? spdlog::level::info : spdlog::level::warn,
              "{}: link {} is {}{}{}", name, link.target(), v1::Link::State_Name(link.state()),
              link.error().empty() ? "" : ": ", link.error());
}

}  // namespace

class EndpointEvents::Watcher final : public StreamSource<v1::WatchEndpointsResponse> {
 public:
  Watcher(EndpointEvents& events, std::string name) : events_(events), name_(std::move(name)) {}
  ~Watcher() override { events_.watchers_.erase(this); }

  void Add(const Event& event) {
    if (!name_.empty() && name_ != event->name()) return;
    overrun_ |= backlog_.size() >= kLongestBacklog + events_.latest_.size();
    if (!overrun_) backlog_.push_back(event);
  }

  absl::StatusOr<StreamStep> Next(v1::WatchEndpointsResponse& response) override {
    const bool first = events_.watchers_.insert(this).second;
    if (first) {
      for (const auto& [name, event] : events_.latest_) Add(event);
    }
    if (overrun_ && backlog_.empty()) {
      return absl::ResourceExhaustedError(absl::StrFormat(
          "this stream fell more than %d changes behind; watch again, and read it without delay",
          kLongestBacklog));
    }
    for (size_t bytes = 0; !backlog_.empty() && bytes < kFullMessageBytes; backlog_.pop_front()) {
      bytes += backlog_.front()->ByteSizeLong();
      *response.add_endpoints() = *backlog_.front();
    }
    return first || response.endpoints_size() > 0 ? StreamStep::kWrite : StreamStep::kWait;
  }

 private:
  EndpointEvents& events_;
  const std::string name_;
  std::deque<Event> backlog_;
  bool overrun_ = false;
};

void EndpointEvents::Publish(StreamPump& pump, const std::string& name,
                             const EndpointStatus& status) {
  pump.Post([this, name, status] {
    const auto event = std::make_shared<v1::Endpoint>(ToProto(name, status));
    if (const auto last = latest_.find(name); last != latest_.end() && last->second->has_link()) {
      *event->mutable_link() = last->second->link();
    }
    Log(*event);
    Deliver(event);
  });
}

void EndpointEvents::Publish(StreamPump& pump, const v1::Endpoint& waiting) {
  pump.Post([this, event = std::make_shared<const v1::Endpoint>(waiting)] {
    Log(*event);
    Deliver(event);
  });
}

void EndpointEvents::Publish(StreamPump& pump, const std::string& name, uint64_t id,
                             const v1::Link& link) {
  pump.Post([this, name, id, link] {
    const auto last = latest_.find(name);
    if (last == latest_.end() || last->second->id() != id) return;
    const auto event = std::make_shared<v1::Endpoint>(*last->second);
    event->clear_link();
    if (link.kind() != v1::Link::KIND_UNSPECIFIED) {
      *event->mutable_link() = link;
      Log(name, link);
    }
    Deliver(event);
  });
}

void EndpointEvents::Deliver(const Event& event) {
  if (event->state() == v1::Endpoint::DELETED) {
    latest_.erase(event->name());
  } else {
    latest_[event->name()] = event;
  }
  for (Watcher* watcher : watchers_) watcher->Add(event);
}

std::unique_ptr<StreamSource<v1::WatchEndpointsResponse>> EndpointEvents::Watch(std::string name) {
  return std::make_unique<Watcher>(*this, std::move(name));
}

}  // namespace rdmad

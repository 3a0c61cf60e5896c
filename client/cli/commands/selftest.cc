#include <memory>

#include "absl/strings/str_format.h"
#include "base/status.h"
#include "base/text.h"
#include "client/cli/commands/commands.h"
#include "client/cli/output/format.h"
#include "client/cli/output/json.h"
#include "client/cli/selftest/checks.h"
#include "client/cli/selftest/versions.h"
#include "client/cli/support/field_flags.h"
#include "client/cli/support/flags.h"
#include "dataplane/engines/verbs/discovery.h"

namespace rdmad::cli {
namespace {

// No check starts later, so that a host with many broken ports is still done within a minute.
constexpr std::chrono::seconds kSelftestTime{45};

struct SelftestFlags {
  std::string device;
  v1::Endpoint::Engine engine = v1::Endpoint::ENGINE_UNSPECIFIED;
};

class Selftest {
 public:
  explicit Selftest(bool as_json) : as_json_(as_json) { Show(FactsOfHost(), report_); }

  void TryDevice(const verbs::DeviceInfo& device) {
    if (!device.error.ok()) {
      Begin(Printable(device.name), {});
      return Note("open", device.error);
    }
    for (const verbs::PortInfo& port : device.ports) {
      Begin(absl::StrFormat("%s port %d", Printable(device.name), port.number),
            FactsOfPort(device, port));
      if (port.state != verbs::PortState::kActive) {
        Note("port", absl::CancelledError("it is not active"));
      } else {
        RunChecks({.engine = Engine::kVerbs,
                   .place = {.device = device.name, .port_number = port.number}});
      }
    }
  }

  void TrySoftEngine() {
    Begin("soft engine", {});
    RunChecks({.engine = Engine::kSoft, .udp_port = 0});
  }

  absl::Status Finish() const {
    if (as_json_) std::cout << report_.dump() << std::endl;
    if (failed_ > 0)
      return absl::FailedPreconditionError(absl::StrFormat("%d checks have failed", failed_));
    if (ran_out_of_time_)
      return absl::DeadlineExceededError("time ran out; try one port's --device");
    if (passed_ == 0)
      return absl::FailedPreconditionError(
          "nothing could be tried; bring a port up, or give --engine=soft");
    return absl::OkStatus();
  }

 private:
  void Show(const Facts& facts, Json& object) const {
    for (const auto& [name, value] : facts) {
      object[name] = value;
      if (!as_json_) std::cout << absl::StrFormat("%-12s%s\n", name, value);
    }
  }

  void Begin(const std::string& name, Facts facts) {
    if (!as_json_) std::cout << "\n";
    facts.insert(facts.begin(), {"device", name});
    Show(facts, report_["devices"].emplace_back());
  }

  void RunChecks(const EndpointConfig& config) {
    for (const Check& check : AllChecks()) {
      ran_out_of_time_ = Clock::now() > until_;
      Note(check.name, ran_out_of_time_ ? absl::CancelledError("time ran out") : check.run(config));
    }
  }

  void Note(const char* check, const absl::StatusOr<std::string>& seen) {
    const absl::Status& status = seen.status();
    // A raw-packet queue pair needs a capability, which says nothing of the device.
    const bool was_not_tried = absl::IsCancelled(status) || (absl::IsPermissionDenied(status) &&
                                                             check == std::string_view("capture"));
    const std::string_view result = seen.ok()               ? "passed"
                                    : IsUnsupported(status) ? "unsupported"
                                    : was_not_tried         ? "not tried"
                                                            : "FAILED";
    passed_ += seen.ok();
    failed_ += result == "FAILED";
    const std::string text =
        seen.ok() ? *seen : Printable(WithFlagNames(std::string(status.message())));
    report_["devices"].back()["checks"][check] = {{"result", result}, {"text", text}};
    if (!as_json_) std::cout << absl::StrFormat("%-12s%-13s%s", check, result, text) << std::endl;
  }

  const bool as_json_;
  const Clock::time_point until_ = Clock::now() + kSelftestTime;
  Json report_;
  int passed_ = 0;
  int failed_ = 0;
  bool ran_out_of_time_ = false;
};

absl::Status RunSelftest(const Session& session, const SelftestFlags& flags) {
  const bool asks_for_soft = flags.engine == v1::Endpoint::SOFT;
  if (asks_for_soft && !flags.device.empty())
    return UsageError("the soft engine has no --device; leave one out");
  std::vector<verbs::DeviceInfo> devices;
  if (!asks_for_soft) devices = verbs::ListDevices();
  if (!flags.device.empty())
    std::erase_if(devices, [&](const auto& device) { return device.name != flags.device; });
  if (devices.empty() && (!flags.device.empty() || flags.engine == v1::Endpoint::VERBS)) {
    return absl::NotFoundError("this host has no RDMA device" +
                               (flags.device.empty() ? "" : " " + Quote(flags.device)) +
                               "; `rdma link` lists those that there are");
  }
  Selftest test(session.json);
  for (const verbs::DeviceInfo& device : devices) test.TryDevice(device);
  if (devices.empty()) test.TrySoftEngine();
  return test.Finish();
}

}  // namespace

Command SelftestCommand() {
  const auto flags = std::make_shared<SelftestFlags>();
  return {"selftest",
          "Try this host's RDMA devices, with no daemon and no second host",
          {TextFlag("--device", "NAME", "Only this one", [=](auto& name) { flags->device = name; }),
           EngineFlag("Default: each device, or the soft engine if there is none",
                      [=](auto engine) { flags->engine = engine; })},
          [=](const Session& session) { return RunSelftest(session, *flags); }};
}

}  // namespace rdmad::cli

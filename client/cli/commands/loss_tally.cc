#include "client/cli/commands/loss_tally.h"

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "base/text.h"
#include "client/cli/output/format.h"

namespace rdmad::cli {

void LossTally::Add(const Event& event) {
  lost_ += event.lost_count;
  const size_t known = events_.size();
  MergeEvent(event, events_);
  event_count_ += events_.size() - known;
  if (events_.size() > kMostKept) events_.pop_back();
  if (!IsLoss(event) && event.kind != EventKind::kFailed) return;
  Event anywhere = event;
  anywhere.sequence = 0;
  MergeEvent(std::move(anywhere), causes_);
  if (causes_.size() > kMostKept) causes_.pop_back();
}

std::vector<std::string> LossTally::Causes() const {
  std::vector<std::string> lines;
  lines.reserve(causes_.size());
  for (const Event& cause : causes_) lines.push_back(FormatEvent(cause));
  if (missing_ > 0) {
    lines.push_back(absl::StrFormat(
        "%d frames are missing, which came while no named reader (--reader) was keeping them",
        missing_));
  }
  if (damaged_ > 0) {
    lines.push_back(
        absl::StrFormat("%d frames were DAMAGED when they came; `rdmactl get` shows the packets "
                        "lost and the pages reused",
                        damaged_));
  }
  if (short_ > 0) {
    lines.push_back(absl::StrFormat(
        "%d frames were too short for the dtype and shape, so they are padded with zeros and "
        "marked DAMAGED",
        short_));
  }
  return lines;
}

absl::Status LossTally::Verdict() const {
  const std::vector<std::string> causes = Causes();
  return causes.empty()
             ? absl::OkStatus()
             : Incomplete("the recording is not whole: " + absl::StrJoin(causes, "; and "));
}

void LossTally::AddTo(Json& summary) const {
  summary["lostCount"] = lost_count();
  summary["eventCount"] = event_count_;
  Json& events = summary["events"] = Json::array();
  for (const Event& event : events_) events.push_back(ToJson(event));
}

Json ToJson(const Event& event) {
  return {
      {"kind", v1::Event::Kind_Name(static_cast<v1::Event::Kind>(event.kind))},
      {"sequence", event.sequence},
      {"timeNs", std::to_string(event.time_ns)},
      {"lostCount", event.lost_count},
      {"certainty", v1::Event::Certainty_Name(static_cast<v1::Event::Certainty>(event.certainty))},
      {"repeatCount", event.repeat_count},
      {"reason", Printable(event.reason)},
      {"text", Printable(event.text)}};
}

}  // namespace rdmad::cli

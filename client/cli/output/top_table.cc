#include "client/cli/output/top_table.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "client/cli/output/format.h"
#include "rpc/conversions.h"

namespace rdmad::cli {
namespace {

constexpr size_t kHistoryLength = 30;

std::string Scaled(double value) {
  for (const char* unit : {"", "k", "M", "G"}) {
    if (value < 999.5) return absl::StrFormat("%.3g%s", value, unit);
    value /= 1000;
  }
  return absl::StrFormat("%.3gT", value);
}

// The lowest mark is for nothing at all.
std::string Sparkline(const std::deque<double>& history, size_t width, bool has_utf8) {
  constexpr std::array kBlocks = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  constexpr std::array kAscii = {"_", ".", ":", "-", "=", "+", "*", "#"};
  const auto first = history.end() - static_cast<ptrdiff_t>(std::min(width, history.size()));
  std::string line;
  for (auto it = first; it != history.end(); ++it) {
    const double share = *it > 0 ? *it / *std::max_element(first, history.end()) : 0;
    line += (has_utf8 ? kBlocks : kAscii)[static_cast<size_t>(std::ceil(share * 7))];
  }
  return line;
}

std::string TroubleOf(const v1::Endpoint& endpoint) {
  for (const v1::Reader& reader : endpoint.readers()) {
    if (!reader.blocking()) continue;
    return endpoint.name() + ": reader " + reader.name() +
           (reader.pending_count() < endpoint.slot_count() ? " holds the next page"
                                                           : " holds every slot");
  }
  const std::string& error = endpoint.error().empty() ? endpoint.link().error() : endpoint.error();
  return error.empty() ? "" : endpoint.name() + ": " + error;
}

// Its members' shares are those since they joined.
std::string DescribeGroup(const v1::Endpoint& endpoint, const v1::Reader& reader) {
  return absl::StrFormat(
      "%s: group %s, lag %d, %d members%s", endpoint.name(), reader.name(), reader.pending_count(),
      reader.group().members_size(),
      reader.attached() ? ": " + absl::StrJoin(FormatShares(reader.group()), " ") : "");
}

}  // namespace

void TopTable::Update(const v1::ListEndpointsResponse& list, Clock::time_point now,
                      std::vector<std::string> troubles) {
  const Clock::duration elapsed = now - std::exchange(updated_, now);
  troubles_ = std::move(troubles);
  auto before = std::exchange(rows_, {});
  for (const v1::Endpoint& endpoint : list.endpoints()) {
    const std::pair key(endpoint.id(), endpoint.name());
    Row& row = rows_[key];
    if (const auto known = before.find(key); known != before.end()) {
      row = {.rates = Rates::Between(known->second.endpoint, endpoint, elapsed),
             .history = std::move(known->second.history)};
      row.history.push_back(row.rates.frames_in + row.rates.frames_out);
      if (row.history.size() > kHistoryLength) row.history.pop_front();
    }
    row.endpoint = endpoint;
  }
}

std::vector<std::string> TopTable::Lines(const Screen& screen) const {
  if (rows_.empty() && troubles_.empty())
    return {std::string("no endpoints").substr(0, screen.columns)};
  std::vector<const Row*> order;
  Rows troubles;
  for (const std::string& trouble : troubles_) troubles.push_back({trouble});
  for (const auto& [id, row] : rows_) {
    order.push_back(&row);
    if (std::string trouble = TroubleOf(row.endpoint); !trouble.empty())
      troubles.push_back({std::move(trouble)});
  }
  for (const auto& [id, row] : rows_) {
    for (const v1::Reader& reader : row.endpoint.readers()) {
      if (reader.has_group()) troubles.push_back({DescribeGroup(row.endpoint, reader)});
    }
  }
  std::stable_sort(order.begin(), order.end(), [](const Row* one, const Row* other) {
    return one->rates.bits_in + one->rates.bits_out > other->rates.bits_in + other->rates.bits_out;
  });
  troubles.resize(std::min(troubles.size(), screen.rows / 4));
  if (const size_t room = std::max<size_t>(screen.rows - troubles.size(), 2) - 1;
      order.size() > room) {
    troubles.insert(troubles.begin(), {absl::StrFormat("and %d more", order.size() - room + 1)});
    order.resize(room - 1);
  }

  Rows cells = {{"NAME", "STATE", "FRAMES/S", "IN BIT/S", "OUT BIT/S", "DROPS/S", "FREE", ""}};
  for (const Row* row : order) {
    const v1::Endpoint& endpoint = row->endpoint;
    cells.push_back(
        {endpoint.name(), v1::Endpoint::State_Name(endpoint.state()), Scaled(row->rates.frames_in),
         Scaled(row->rates.bits_in), Scaled(row->rates.bits_out), Scaled(row->rates.drops),
         absl::StrFormat("%d%%", 100 * FreeSlots(endpoint) / std::max(endpoint.slot_count(), 1U)),
         ""});
  }
  std::vector<std::string> lines =
      absl::StrSplit(FormatTable(cells) + FormatTable(troubles), '\n', absl::SkipEmpty());
  for (size_t i = 0; i < lines.size(); ++i) {
    std::string& line = lines[i];
    if (i == 0) line += "HISTORY";
    line.resize(std::min(line.size(), screen.columns));
    if (i > 0 && i <= order.size())
      line += Sparkline(order[i - 1]->history, screen.columns - line.size(), screen.has_utf8);
  }
  lines.resize(std::min(lines.size(), screen.rows));
  return lines;
}

}  // namespace rdmad::cli

#include <langinfo.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include <clocale>
#include <future>
#include <memory>

#include "absl/strings/str_format.h"
#include "base/doorbell.h"
#include "base/text.h"
#include "client/cli/commands/commands.h"
#include "client/cli/output/format.h"
#include "client/cli/output/json.h"
#include "client/cli/output/top_table.h"
#include "client/cli/support/flags.h"
#include "client/cli/support/interrupt.h"

namespace rdmad::cli {
namespace {

struct TopFlags {
  std::chrono::nanoseconds interval = std::chrono::seconds(1);
  uint64_t count = UINT64_MAX;
};

// The terminal's second screen, with keys that come one at a time.
class FullScreen {
 public:
  FullScreen() : has_keys_(tcgetattr(STDIN_FILENO, &saved_) == 0) {
    termios raw = saved_;
    raw.c_lflag &= ~(ICANON | ECHO);
    // Suspending would leave the terminal in this state.
    raw.c_cc[VSUSP] = raw.c_cc[VQUIT] = _POSIX_VDISABLE;
    if (has_keys_) tcsetattr(STDIN_FILENO, TCSANOW, &raw);
    std::cout << "\x1b[?1049h\x1b[?25l";
  }
  FullScreen(const FullScreen&) = delete;
  ~FullScreen() {
    std::cout << "\x1b[?25h\x1b[?1049l" << std::flush;
    if (has_keys_) tcsetattr(STDIN_FILENO, TCSAFLUSH, &saved_);
  }

  int keys() const { return has_keys_ ? STDIN_FILENO : -1; }

  static void Show(const TopTable& table, TopTable::Screen screen) {
    if (winsize size{};
        ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 1 && size.ws_row > 0) {
      // Erasing from the last column would take its character.
      screen.columns = size.ws_col - 1;
      screen.rows = size.ws_row;
    }
    const char* lead = "\x1b[H";
    for (const std::string& line : table.Lines(screen))
      std::cout << std::exchange(lead, "\n") << line << "\x1b[K";
    std::cout << "\x1b[J";
  }

 private:
  termios saved_{};
  const bool has_keys_;
};

bool LocaleHasUtf8() {
  const locale_t locale = newlocale(LC_CTYPE_MASK, "", nullptr);
  if (locale == nullptr) return false;
  const bool has_utf8 = nl_langinfo_l(CODESET, locale) == std::string_view("UTF-8");
  freelocale(locale);
  return has_utf8;
}

// Returns whether to go on.
bool WaitForNextTable(int keys, const Doorbell& stop, Clock::time_point until) {
  while (Clock::now() < until) {
    std::array descriptors = {pollfd{.fd = stop.fd(), .events = POLLIN},
                              pollfd{.fd = keys, .events = POLLIN}};
    PollUntil(descriptors, until);
    if (descriptors[0].revents != 0) return false;
    if (char key = 0; descriptors[1].revents != 0 && (read(keys, &key, 1) != 1 || key == 'q'))
      return false;
  }
  return true;
}

struct Listing {
  // With several servers, each name starts with its server's.
  v1::ListEndpointsResponse list;
  std::vector<std::string> troubles;
  std::string json;
};

// One server that fails does not hide the others.
absl::StatusOr<Listing> ListAll(const Session& session) {
  if (session.servers.size() == 1) {
    RDMAD_ASSIGN_OR_RETURN(const v1::ListEndpointsResponse list, session.client.ListEndpoints());
    return Listing{.list = list, .json = session.json ? FormatJson(list) : ""};
  }
  std::vector<std::future<absl::StatusOr<v1::ListEndpointsResponse>>> answers;
  for (const Server& server : session.servers) {
    answers.push_back(std::async(&Client::ListEndpoints, server.client.get()));
  }
  Listing all;
  for (size_t i = 0; i < answers.size(); ++i) {
    const std::string target = Printable(session.servers[i].target);
    const absl::StatusOr<v1::ListEndpointsResponse> list = answers[i].get();
    const std::string error = Printable(std::string(list.status().message()));
    if (session.json) {
      Json line = list.ok() ? Json::parse(FormatJson(*list)) : Json{{"error", error}};
      line["server"] = target;
      all.json += line.dump() + "\n";
    }
    if (!list.ok()) {
      all.troubles.push_back(absl::StrFormat("%s: %s", target, error));
      continue;
    }
    for (const v1::Endpoint& endpoint : list->endpoints()) {
      v1::Endpoint& row = *all.list.add_endpoints() = endpoint;
      row.set_name(target + "/" + endpoint.name());
    }
  }
  return all;
}

absl::Status RunTop(const Session& session, const TopFlags& flags) {
  if (flags.interval < std::chrono::milliseconds(10) || flags.interval > std::chrono::hours(1)) {
    return UsageError("give an --interval from 10ms to 1h");
  }
  RDMAD_ASSIGN_OR_RETURN(const Doorbell stop, Doorbell::Create());
  const Interrupt interrupt([&] { stop.Ring(); });
  const TopTable::Screen screen{.has_utf8 = LocaleHasUtf8()};
  TopTable table;
  std::optional<FullScreen> terminal;
  // The first listing gives no rates yet, so it is shown only where the next replaces it.
  for (uint64_t round = 0; std::cout; ++round) {
    RDMAD_ASSIGN_OR_RETURN(const Listing listing, ListAll(session));
    const Clock::time_point now = Clock::now();
    table.Update(listing.list, now, listing.troubles);
    if (round == 0 && !session.json && flags.count == UINT64_MAX && isatty(STDOUT_FILENO) != 0)
      terminal.emplace();
    if (terminal) {
      FullScreen::Show(table, screen);
    } else if (round > 0 && session.json) {
      std::cout << listing.json;
    } else if (round > 0) {
      if (round > 1) std::cout << "\n";
      for (const std::string& line : table.Lines(screen)) std::cout << line << "\n";
    }
    std::cout.flush();
    if (round == flags.count ||
        !WaitForNextTable(terminal ? terminal->keys() : -1, stop, now + flags.interval))
      break;
  }
  return absl::OkStatus();
}

}  // namespace

Command TopCommand() {
  const auto flags = std::make_shared<TopFlags>();
  return {"top",
          "Show the endpoints' rates as they change; q ends it",
          {DurationFlag("--interval", "Default: 1s", [=](auto time) { flags->interval = time; }),
           NumberFlag("--count", "Print so many tables, one below the other", kPositive,
                      [=](auto n) { flags->count = n; })},
          [=](const Session& session) { return RunTop(session, *flags); },
          /*is_monitor=*/true};
}

}  // namespace rdmad::cli

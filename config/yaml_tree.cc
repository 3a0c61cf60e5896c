#include "config/yaml_tree.h"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <sstream>

#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "base/text.h"

namespace rdmad::config {
namespace {

struct TooManyNodes {
  YAML::Mark mark;
};

// Looks at the shape of the text before a tree is built. Throwing is the only way to stop a parser.
class ShapeCheck final : public YAML::EventHandler {
 public:
  ShapeCheck(size_t most_depth, size_t most_nodes)
      : most_depth_(most_depth), most_nodes_(most_nodes) {}

  void OnDocumentStart(const YAML::Mark& mark) override {
    // At some stray characters the parser starts empty documents for ever.
    if (++documents_ > kMostDocuments) throw YAML::ParserException(mark, "this is out of place");
  }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t /*anchor*/) override { Count(mark); }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t /*anchor*/) override { Count(mark); }
  void OnScalar(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t /*anchor*/,
                const std::string& /*value*/) override {
    CheckFirst(mark);
    Count(mark);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/,
                       YAML::anchor_t /*anchor*/, YAML::EmitterStyle::value /*style*/) override {
    Enter(mark);
  }
  void OnSequenceEnd() override { --depth_; }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t /*anchor*/,
                  YAML::EmitterStyle::value /*style*/) override {
    Enter(mark);
  }
  void OnMapEnd() override { --depth_; }

 private:
  static constexpr int kMostDocuments = 2;

  void CheckFirst(const YAML::Mark& mark) const {
    if (documents_ > 1) throw YAML::ParserException(mark, "a second document begins here");
  }

  void Count(const YAML::Mark& mark) {
    if (++nodes_ > most_nodes_) throw TooManyNodes{mark};
  }

  void Enter(const YAML::Mark& mark) {
    CheckFirst(mark);
    Count(mark);
    if (++depth_ <= most_depth_) return;
    throw YAML::ParserException(
        mark, absl::StrFormat("it nests more than %d deep (--max-config-depth)", most_depth_));
  }

  const size_t most_depth_;
  const size_t most_nodes_;
  size_t depth_ = 0;
  size_t nodes_ = 0;
  int documents_ = 0;
};

}  // namespace

absl::StatusOr<YAML::Node> ParseYaml(const std::string& text, size_t most_depth, size_t most_nodes,
                                     const Origins& origins) {
  const auto too_many = [&](int line) {
    return origins.At(
        line, "",
        absl::InvalidArgumentError(absl::StrFormat(
            "it has more than %d keys and values; shorten it, or raise --max-config-bytes",
            most_nodes)));
  };
  // The parser buffers all that is in brackets before it tells of any of it.
  const auto opens_node = [](char c) { return c == ',' || c == '[' || c == '{'; };
  if (static_cast<size_t>(std::ranges::count_if(text, opens_node)) > most_nodes) return too_many(1);
  try {
    // YAML lets a lone CR end a line, and yaml-cpp does not.
    const bool has_feeds = text.find('\n') != std::string::npos;
    const std::string lines = has_feeds ? text : absl::StrReplaceAll(text, {{"\r", "\n"}});
    std::istringstream stream(lines);
    YAML::Parser parser(stream);
    for (ShapeCheck check(most_depth, most_nodes); parser.HandleNextDocument(check);) {
    }
    return YAML::Load(lines);
  } catch (const TooManyNodes& error) {
    return too_many(error.mark.line + 1);
  } catch (const YAML::Exception& error) {
    return origins.At(error.mark.line + 1, "",
                      absl::InvalidArgumentError(
                          Printable(error.msg) +
                          "; write one YAML document, indent it with spaces, and put quotes around "
                          "a value that starts with [, > or * or has \": \" in it"));
  }
}

}  // namespace rdmad::config

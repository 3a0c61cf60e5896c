#include "config/yaml_tree.h"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <sstream>

#include "absl/strings/str_format.h"
#include "dataplane/base/text.h"

namespace rdmad::config {
namespace {

// Looks at the shape of the text before a tree is built. Throwing is the only way to stop a parser.
class ShapeCheck final : public YAML::EventHandler {
 public:
  explicit ShapeCheck(size_t most_depth) : most_depth_(most_depth) {}

  void OnDocumentStart(const YAML::Mark& mark) override {
    // At some stray characters the parser starts empty documents for ever.
    if (++documents_ > kMostDocuments) throw YAML::ParserException(mark, "this is out of place");
  }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& /*mark*/, YAML::anchor_t /*anchor*/) override {}
  void OnAlias(const YAML::Mark& /*mark*/, YAML::anchor_t /*anchor*/) override {}
  void OnScalar(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t /*anchor*/,
                const std::string& /*value*/) override {
    CheckFirst(mark);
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

  void Enter(const YAML::Mark& mark) {
    CheckFirst(mark);
    if (++depth_ <= most_depth_) return;
    throw YAML::ParserException(
        mark, absl::StrFormat("it nests more than %d deep (--max-config-depth)", most_depth_));
  }

  const size_t most_depth_;
  size_t depth_ = 0;
  int documents_ = 0;
};

}  // namespace

absl::StatusOr<YAML::Node> ParseYaml(const std::string& text, size_t most_depth,
                                     const Origins& origins) {
  try {
    std::istringstream stream(text);
    YAML::Parser parser(stream);
    for (ShapeCheck check(most_depth); parser.HandleNextDocument(check);) {
    }
    return YAML::Load(text);
  } catch (const YAML::Exception& error) {
    return origins.At(error.mark.line + 1, "",
                      absl::InvalidArgumentError(
                          Printable(error.msg) +
                          "; write one YAML document, indent it with spaces, and put quotes around "
                          "a value that starts with [ or * or has \": \" in it"));
  }
}

}  // namespace rdmad::config

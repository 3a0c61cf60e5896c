#include "config/expression.h"

#include <algorithm>
#include <array>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "base/status.h"
#include "base/text.h"

namespace rdmad::config {
namespace {

// It bounds the recursion too.
constexpr size_t kLongestExpression = 256;

// From the loosest to the tightest. One that starts another comes after it.
constexpr std::array<std::array<std::string_view, 6>, 5> kOperators = {
    {{"or"}, {"and"}, {"==", "!=", "<=", ">=", "<", ">"}, {"+", "-"}, {"*", "//", "/", "%"}}};

using Value = absl::StatusOr<uint64_t>;

bool IsInWord(char c) { return absl::ascii_isalnum(c) || c == '_'; }

Value Calculate(uint64_t left, std::string_view sign, uint64_t right) {
  uint64_t result = 0;
  const char* fault = nullptr;
  if (sign == "+" || sign == "*") {
    if (sign == "+" ? __builtin_add_overflow(left, right, &result)
                    : __builtin_mul_overflow(left, right, &result)) {
      fault = "is too large";
    }
  } else if (sign == "-") {
    if (__builtin_sub_overflow(left, right, &result)) fault = "is below 0";
  } else if (right == 0 || (sign == "/" && left % right != 0)) {
    fault = "is no whole number";
  } else {
    result = sign == "%" ? left % right : left / right;
  }
  if (fault == nullptr) return result;
  return absl::InvalidArgumentError(
      absl::StrFormat("%d %s %d %s", left, ToAbsl(sign), right, fault));
}

Value Apply(const Value& left, std::string_view sign, const Value& right) {
  if (!left.ok() || (sign == "or" && *left != 0) || (sign == "and" && *left == 0)) return left;
  if (!right.ok() || sign == "or" || sign == "and") return right;
  if (sign == "==" || sign == "!=") return (*left == *right) == (sign == "==");
  if (sign == "<" || sign == ">=") return (*left < *right) == (sign == "<");
  if (sign == ">" || sign == "<=") return (*left > *right) == (sign == ">");
  return Calculate(*left, sign, *right);
}

// A fault in the arithmetic is a value, so that a branch that is not taken may have one.
class Evaluation {
 public:
  Evaluation(std::string_view text, const Values& values) : rest_(text), values_(values) {}

  Value Run() {
    Value value = Choice();
    if (!Trim(rest_).empty()) Expect("an operator");
    return syntax_.ok() ? value : syntax_;
  }

 private:
  bool Take(std::string_view token) {
    rest_ = Trim(rest_);
    const bool goes_on = !token.empty() && IsInWord(token.back()) && rest_.size() > token.size() &&
                         IsInWord(rest_[token.size()]);
    if (token.empty() || !rest_.starts_with(token) || goes_on) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void Expect(const char* what) {
    syntax_.Update(absl::InvalidArgumentError(absl::StrFormat(
        "%s belongs %s", what, rest_.empty() ? "at its end" : "before " + Quote(rest_))));
  }

  // NOLINTBEGIN(misc-no-recursion)
  Value Choice() {
    Value first = Chain(0);
    if (!Take("if")) return first;
    Value condition = Chain(0);
    if (!Take("else")) Expect("`else`");
    Value second = Choice();
    if (!condition.ok()) return condition;
    return *condition != 0 ? first : second;
  }

  Value Chain(size_t level) {
    if (level == kOperators.size()) return Operand();
    Value value = Chain(level + 1);
    const auto& signs = kOperators[level];
    while (true) {
      const auto* sign = std::ranges::find_if(signs, [this](auto each) { return Take(each); });
      if (sign == signs.end()) return value;
      value = Apply(value, *sign, Chain(level + 1));
    }
  }

  Value Operand() {
    if (Take("(")) {
      Value value = Choice();
      if (!Take(")")) Expect("`)`");
      return value;
    }
    const std::string_view word(rest_.begin(), std::ranges::find_if_not(rest_, IsInWord));
    rest_.remove_prefix(word.size());
    if (word.empty()) {
      Expect("a number or a name");
    } else if (absl::ascii_isdigit(word.front())) {
      syntax_.Update(CheckNoLeadingZero(word));
      return ParseNumber(word);
    } else if (const auto found = values_.find(word); found != values_.end()) {
      return found->second;
    } else {
      const auto add_name = [](std::string* out, const auto& value) { *out += Quote(value.first); };
      syntax_.Update(absl::InvalidArgumentError("there is no parameter " + Quote(word) + ", only " +
                                                absl::StrJoin(values_, ", ", add_name)));
    }
    return 0;
  }
  // NOLINTEND(misc-no-recursion)

  std::string_view rest_;
  const Values& values_;
  absl::Status syntax_;
};

}  // namespace

absl::StatusOr<uint64_t> Evaluate(std::string_view expression, const Values& values) {
  if (expression.size() > kLongestExpression) {
    return absl::InvalidArgumentError(absl::StrFormat(
        "an expression has at most %d characters; make a parameter of a part", kLongestExpression));
  }
  Value value = Evaluation(expression, values).Run();
  return value.ok() ? value : WithContext("in " + Quote(expression), value.status());
}

absl::StatusOr<std::string> Substitute(std::string_view text, const Values& values) {
  std::string result;
  for (size_t start = 0; (start = text.find("$(")) != std::string_view::npos;) {
    result += text.substr(0, start);
    size_t end = start + 2;
    for (int depth = 1; depth > 0; ++end) {
      if (end == text.size()) {
        return absl::InvalidArgumentError(Quote(text) + " lacks a `)`; close the bracket");
      }
      depth += text[end] == '(' ? 1 : text[end] == ')' ? -1 : 0;
    }
    RDMAD_ASSIGN_OR_RETURN(const uint64_t value,
                           Evaluate(text.substr(start + 2, end - start - 3), values));
    result += std::to_string(value);
    text.remove_prefix(end);
  }
  return result.append(text);
}

}  // namespace rdmad::config

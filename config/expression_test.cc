#include "config/expression.h"

#include "tests/matchers/matchers.h"

namespace rdmad::config {
namespace {

Values Known() { return {{"bits", 12}, {"order", 0}}; }

TEST(Expression, HasTheValueThatPythonGives) {
  for (const auto& [text, value] :
       std::map<std::string, uint64_t>{{"2 + 3 * 4", 14},
                                       {"(2 + 3) * 4", 20},
                                       {"20 - 5 - 3", 12},
                                       {"7 // 2 * 2", 6},
                                       {"0x10 % bits", 4},
                                       {"bits / 4", 3},
                                       {"bits <= 12 and bits != 8", 1},
                                       {"order or 5", 5},
                                       {"1 if order else 2 if bits < 8 else 3", 3},
                                       {"bits / order if order else 9", 9},
                                       {"order and 1 / order", 0}}) {
    EXPECT_EQ(Need(Evaluate(text, Known())), value) << text;
  }
}

TEST(Expression, SaysWhatIsWrong) {
  for (const auto& [text, words] : std::map<std::string, std::string>{
           {"bits / 8", "12 / 8 is no whole number"},
           {"1 % order", "1 % 0 is no whole number"},
           {"8 - bits", "8 - 12 is below 0"},
           {"0xffffffffffffffff + 1", "is too large"},
           {"1 if bits else bit", "no parameter \"bit\", only \"bits\", \"order\""},
           {"(1 + 2", "`)` belongs at its end"},
           {"1 2", "an operator belongs before"},
           {"1 if bits", "`else` belongs"},
           {"", "a number or a name"},
           {std::string(1000, '('), "at most 256 characters"}}) {
    EXPECT_THAT(Evaluate(text, Known()), IsInvalid(words)) << text;
  }
}

TEST(Expression, IsReplacedWithinAText) {
  EXPECT_EQ(Need(Substitute("uint$((bits + 4) * 2):$(order)$", Known())), "uint32:0$");
  EXPECT_THAT(Substitute("$((1)", Known()), IsInvalid("close the bracket"));
}

}  // namespace
}  // namespace rdmad::config

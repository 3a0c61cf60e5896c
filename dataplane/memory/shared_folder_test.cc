#include "dataplane/memory/shared_folder.h"

#include <fstream>

#include "tests/matchers/matchers.h"

namespace rdmad {
namespace {

namespace fs = std::filesystem;

class SharedFolderTest : public ::testing::Test {
 protected:
  void SetUp() override { fs::create_directory(parent_); }
  void TearDown() override { fs::remove_all(parent_); }

  fs::path Litter(const std::string& folder, const std::string& file) const {
    fs::create_directory(parent_ / folder);
    std::ofstream(parent_ / folder / file) << "x";
    return parent_ / folder / file;
  }

  const fs::path parent_ = fs::path(::testing::TempDir()) / "shared_folder_test";
};

TEST_F(SharedFolderTest, AMappingSharesItsFileAndOutlivesIt) {
  auto folder = Need(SharedFolder::Create(parent_));
  SharedFolder::Allocation allocation = Need(folder->Allocate(10'000, 1));
  const fs::path path = allocation.file->path();
  EXPECT_EQ(fs::status(path).permissions(), fs::perms{0640});
  EXPECT_EQ(fs::file_size(path), 10'000);
  allocation.mapping.bytes()[0] = std::byte{'a'};
  EXPECT_EQ(std::ifstream(path).get(), 'a');

  allocation.file.reset();
  EXPECT_FALSE(fs::exists(path));
  EXPECT_NE(Need(folder->Allocate(1, 2)).file->path(), path);
  folder.reset();
  EXPECT_TRUE(fs::is_empty(parent_));
  EXPECT_EQ(allocation.mapping.bytes()[0], std::byte{'a'});
}

TEST_F(SharedFolderTest, SweepsOnlyWhatADeadOwnerLeft) {
  const auto living = Need(SharedFolder::Create(parent_));
  const SharedFolder::Allocation in_use = Need(living->Allocate(1, 1));
  const fs::path dead = Litter("rdmad-memory-abcdef", "0.slots");
  const fs::path foreign_file = Litter("rdmad-memory-ghijkl", "notes.txt");
  const fs::path foreign_folder = Litter("recordings", "0.slots");
  fs::create_directory_symlink(foreign_folder.parent_path(), parent_ / "rdmad-memory-linked");

  ASSERT_OK(SharedFolder::Create(parent_));
  EXPECT_FALSE(fs::exists(dead.parent_path()));
  EXPECT_TRUE(fs::exists(in_use.file->path()));
  EXPECT_TRUE(fs::exists(foreign_file));
  EXPECT_TRUE(fs::exists(foreign_folder));
}

TEST_F(SharedFolderTest, RefusesMoreThanThereIsAndLeavesNothing) {
  const auto folder = Need(SharedFolder::Create(parent_));
  EXPECT_THAT(folder->Allocate(size_t{1} << 54, 1),
              Fails(absl::StatusCode::kResourceExhausted, "16 PiB"));
  EXPECT_TRUE(fs::is_empty(folder->path()));
  EXPECT_THAT(Mapping::Anonymous(size_t{1} << 54),
              Fails(absl::StatusCode::kResourceExhausted, "available"));
}

TEST_F(SharedFolderTest, NamesAMissingParent) {
  EXPECT_THAT(SharedFolder::Create(parent_ / "missing"),
              Fails(absl::StatusCode::kFailedPrecondition, "missing\": No such file"));
}

}  // namespace
}  // namespace rdmad

#include "core/arena.h"

#include <gtest/gtest.h>

#include <new>
#include <vector>

#include "policy/backend.h"

namespace alula {
namespace {

using Pieces = std::vector<std::span<std::byte>>;

constexpr std::array<std::size_t, 7> kSizes = {1, 63, 64, 65, 4096, 3, 100'001};

Pieces take_pieces(Arena& arena) {
  Pieces pieces;
  for (const std::size_t size : kSizes) pieces.push_back(arena.array<std::byte>(size));
  return pieces;
}

TEST(Arena, WithoutABlockItOnlyMeasures) {
  Arena arena;
  EXPECT_TRUE(arena.array<float>(0).empty());
  EXPECT_TRUE(arena.fits());
  for (const auto piece : take_pieces(arena)) EXPECT_TRUE(piece.empty());
  EXPECT_FALSE(arena.fits());
  // Each piece in whole cache lines with one more behind it, and one to align the first.
  EXPECT_EQ(arena.bytes_needed(), 64 * ((1 + 1 + 1 + 2 + 64 + 1 + 1563) + 7 + 1));
}

TEST(Arena, WhatWasMeasuredFitsAlignedAndApartWhereverTheBlockLies) {
  Arena measuring;
  take_pieces(measuring);
  const auto bytes = static_cast<std::size_t>(measuring.bytes_needed());
  std::vector<std::byte> storage(bytes + kCacheLine);
  for (std::size_t shift = 0; shift < kCacheLine; ++shift) {
    SCOPED_TRACE(shift);
    const std::span<std::byte> block = std::span(storage).subspan(shift, bytes);
    Arena arena(block);
    const Pieces pieces = take_pieces(arena);
    ASSERT_TRUE(arena.fits());
    EXPECT_EQ(arena.bytes_needed(), measuring.bytes_needed());
    const std::byte* free = block.data();
    for (std::size_t i = 0; i < pieces.size(); ++i) {
      EXPECT_EQ(pieces[i].size(), kSizes.at(i));
      EXPECT_EQ(reinterpret_cast<std::uintptr_t>(pieces[i].data()) % kCacheLine, 0U);
      EXPECT_GE(pieces[i].data(), free);
      free = pieces[i].data() + pieces[i].size();
    }
    EXPECT_LE(free, block.data() + block.size());
  }
}

TEST(Arena, WhatDoesNotFitIsEmptyAndSoIsAllThatFollows) {
  std::vector<std::byte> block(1024);
  Arena arena(block);
  EXPECT_EQ(*arena.make<int>(7), 7);
  EXPECT_EQ(arena.array<float>(100).size(), 100U);
  EXPECT_TRUE(arena.fits());

  const Matrix matrix = arena.matrix(20, 10);
  EXPECT_EQ(matrix.data, nullptr);
  EXPECT_EQ(matrix.rows, 20);  // later sizes are computed from these
  EXPECT_EQ(matrix.cols, 10);
  EXPECT_TRUE(arena.array<float>(1).empty());
  EXPECT_EQ(arena.make<int>(7), nullptr);
  EXPECT_FALSE(arena.fits());
  EXPECT_GT(arena.bytes_needed(), 4 + 400 + 800 + 4 + 4);
}

TEST(Arena, ChargesEachUseApart) {
  Arena arena;
  arena.array<float>(16);
  arena.charge(Arena::kReplay).matrix(32, 2);
  arena.matrix(8, 2);
  EXPECT_EQ(arena.needs()[Arena::kNetworks].bytes, 64 + 64);
  EXPECT_EQ(arena.needs()[Arena::kReplay].bytes, 256 + 64 + 64 + 64);
  EXPECT_EQ(arena.needs()[Arena::kReplay].most_rows, 32);
  EXPECT_EQ(arena.needs()[Arena::kBatches].bytes, 0);
}

TEST(Arena, MeasuresSizesBeyondAnyAddressSpace) {
  std::vector<std::byte> block(1024);
  Arena arena(block);
  EXPECT_TRUE(arena.array<float>(std::size_t{1} << 62U).empty());  // 0 bytes, if they wrapped
  EXPECT_FALSE(arena.fits());
  EXPECT_GE(arena.bytes_needed(), 0x1p64);
  EXPECT_EQ(arena.matrix(1e30, 2).rows, kMostRows + 1);
  EXPECT_GE(arena.bytes_needed(), 8e30);
  EXPECT_EQ(arena.needs()[Arena::kNetworks].most_rows, 1e30);
}

TEST(AllocateZeroed, IsZeroedAtAnySize) {
  for (const std::ptrdiff_t size : {1, 63, 64, 65, (1 << 20) - 1, 1 << 20, (1 << 20) + 1}) {
    for (int round = 0; round < 2; ++round) {  // the second may get the first one's memory
      const Bytes bytes = allocate_zeroed(size);
      EXPECT_EQ(std::count(bytes.get(), bytes.get() + size, std::byte{0}), size);
      std::fill_n(bytes.get(), size, std::byte{7});
    }
  }
}

TEST(AllocateZeroed, ThrowsWhenTheAddressSpaceIsTooSmall) {
  EXPECT_THROW(allocate_zeroed(std::size_t{1} << 62U), std::bad_alloc);
}

}  // namespace
}  // namespace alula

// What each operation is given and what it must write, worked out on the host.
// Elements are held as their bits, so that no reference relies on a vendor's half or bfloat16 code.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <random>
#include <string>
#include <vector>

constexpr int ITEMS = 512, GROUP_SIZE = 128, MAX_SUB_GROUP_SIZE = 64;

enum Operation { GLOBAL, LOCAL, GATHER, SCATTER, ADD, LOAD, STORE, SHUFFLE, REDUCE };
constexpr const char *OPERATION_NAMES[] = {"global", "local", "gather",  "scatter", "add",
                                           "load",   "store", "shuffle", "reduce"};

using Elements = std::vector<uint64_t>;

struct Type {
  const char *name;
  int bits;
  int mantissa = 0;  // Stored bits; 0 unless it is floating-point.

  int bytes() const { return (bits + 7) / 8; }
  uint64_t mask() const { return ~0ull >> (64 - bits); }
  bool is_signed() const { return name[0] == 'i'; }
  int bias() const { return (1 << (bits - mantissa - 2)) - 1; }
  int64_t sign_extended(uint64_t element) const { return int64_t(element << (64 - bits)) >> (64 - bits); }

  double decode(uint64_t element) const {
    const int exponent = (element & mask() >> 1) >> mantissa;
    const uint64_t one = 1ull << mantissa, fraction = element & (one - 1);
    double size = std::ldexp(fraction + (exponent ? one : 0), std::max(exponent, 1) - bias() - mantissa);
    if (exponent > 2 * bias()) size = fraction ? NAN : INFINITY;
    return element >> (bits - 1) ? -size : size;
  }

  // Rounds to nearest even. The value is zero or in the type's normal range.
  uint64_t encode(double value) const {
    if (value == 0) return 0;
    const int exponent = std::ilogb(value);
    const uint64_t significand = std::nearbyint(std::ldexp(std::fabs(value), mantissa - exponent));
    return (uint64_t(value < 0) << (bits - 1)) + (uint64_t(exponent + bias() - 1) << mantissa) + significand;
  }

  uint64_t add(uint64_t left, uint64_t right) const {
    return mantissa ? encode(decode(left) + decode(right)) : (left + right) & mask();
  }

  // Uses as many of the type's bits as it can, if `terms` such values must have one exact sum.
  uint64_t sample(std::mt19937_64 &random, int terms) const {
    const uint64_t noise = random() & mask();
    if (!mantissa) {
      // Narrower types are added as int, so their sums wrap and never overflow.
      return is_signed() && bits >= 32 ? sign_extended(noise) / terms & mask() : noise;
    }
    if (terms > 2) {  // Whole numbers add up to the same in any order.
      const int64_t limit = (2ll << mantissa) / terms;
      return encode(int64_t(noise % (2 * limit)) - limit);
    }
    const uint64_t exponent_bits = mask() >> 1 >> mantissa << mantissa;
    return (noise & ~exponent_bits) | uint64_t(bias() + random() % 6) << mantissa;
  }
};

constexpr Type BOOL{"bool", 1}, I8{"i8", 8}, U8{"u8", 8}, I16{"i16", 16}, U16{"u16", 16}, I32{"i32", 32},
    U32{"u32", 32}, I64{"i64", 64}, U64{"u64", 64}, F16{"f16", 16, 10}, BF16{"bf16", 16, 7},
    F32{"f32", 32, 23}, F64{"f64", 64, 52};

struct Problem {
  Elements a, b, expected;
  std::vector<uint32_t> places;

  Problem(Operation operation, Type type, int width, int sub_group_size) {
    const int count = ITEMS * width, size = sub_group_size;
    const int terms = operation == REDUCE ? MAX_SUB_GROUP_SIZE : operation == ADD ? 2 : 1;
    std::mt19937_64 random((operation * 100 + type.bits) * 100 + width);
    for (int i = 0; i < count; i++) {
      a.push_back(type.sample(random, terms));
      b.push_back(type.sample(random, terms));
      places.push_back(i);
    }
    std::shuffle(places.begin(), places.end(), random);

    expected.resize(operation == GLOBAL || operation == LOCAL ? 2 * count : count);
    for (int i = 0; i < count; i++) {
      const int item = i / width, k = i % width, member = item % size, leader = item - member;
      const int striped = leader * width + k * size + member;
      switch (operation) {
        case GLOBAL:
        case LOCAL:
          expected[k * ITEMS + item] = a[i];
          expected[count + i] = b[k * ITEMS + item];
          break;
        case GATHER: expected[i] = a[places[i]]; break;
        case SCATTER: expected[places[i]] = a[i]; break;
        case ADD: expected[i] = type.add(a[i], b[i]); break;
        case LOAD: expected[i] = a[striped]; break;
        case STORE: expected[striped] = a[i]; break;
        case SHUFFLE: expected[i] = a[(leader + (5 * member + 3) % size) * width + k]; break;
        case REDUCE:
          for (int other = leader; other < leader + size; other++)
            expected[i] = type.add(expected[i], a[other * width + k]);
      }
    }
  }
};

#include "benchmarks/host/nodes.h"

#include <stdbool.h>
#include <string.h>

skynet_node skynet_root(void) {
  return (skynet_node){0, SKYNET_LEAVES};
}

static bool is_safe(const nqueens_node *node, int column) {
  for (int row = 0; row < node->rows; row++) {
    int across = node->placed[row] - column, down = node->rows - row;
    if (across == 0 || across == down || across == -down) return false;
  }
  return true;
}

static void find_safe_columns(nqueens_node *node) {
  uint8_t count = 0;
  for (int column = 0; column < NQUEENS_SIDE; column++) {
    if (is_safe(node, column)) node->safe[count++] = (uint8_t)column;
  }
  node->safe_count = count;
}

nqueens_node nqueens_root(void) {
  nqueens_node root = {0};
  find_safe_columns(&root);
  return root;
}

nqueens_node nqueens_child(const nqueens_node *parent, size_t index) {
  nqueens_node child = *parent;
  child.placed[child.rows++] = parent->safe[index];
  find_safe_columns(&child);
  return child;
}

static uint32_t rotate(uint32_t word, int bits) {
  return word << bits | word >> (32 - bits);
}

static uint32_t sha1_term(int round, uint32_t b, uint32_t c, uint32_t d) {
  if (round < 20) return (d ^ (b & (c ^ d))) + 0x5a827999;
  if (round < 40) return (b ^ c ^ d) + 0x6ed9eba1;
  if (round < 60) return ((b & c) | (d & (b | c))) + 0x8f1bbcdc;
  return (b ^ c ^ d) + 0xca62c1d6;
}

// SHA-1 (FIPS 180-4) of at most 13 big-endian words, which fit one block with their padding.
static void sha1(const uint32_t *message, uint32_t count, uint32_t digest[5]) {
  static const uint32_t initial[5] = {0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476, 0xc3d2e1f0};
  uint32_t w[16] = {[15] = 32 * count};
  memcpy(w, message, count * sizeof *w);
  w[count] = 0x80000000;
  uint32_t a = initial[0], b = initial[1], c = initial[2], d = initial[3], e = initial[4];
#pragma GCC unroll 80
  for (int t = 0; t < 80; t++) {
    if (t >= 16) {
      w[t % 16] = rotate(w[(t - 3) % 16] ^ w[(t - 8) % 16] ^ w[(t - 14) % 16] ^ w[t % 16], 1);
    }
    uint32_t next = rotate(a, 5) + sha1_term(t, b, c, d) + e + w[t % 16];
    e = d;
    d = c;
    c = rotate(b, 30);
    b = a;
    a = next;
  }
  const uint32_t last[5] = {a, b, c, d, e};
  for (int i = 0; i < 5; i++) digest[i] = initial[i] + last[i];
}

enum { UTS_SEED = 42, UTS_ROOT_CHILDREN = 2000, UTS_CHILDREN = 8 };
static const double uts_chance_of_children = 0.124875;

uts_node uts_root(void) {
  uts_node root = {.children = UTS_ROOT_CHILDREN};
  sha1((const uint32_t[]){0, 0, 0, 0, UTS_SEED}, 5, root.digest);
  return root;
}

uts_node uts_child(const uts_node *parent, size_t index) {
  uint32_t message[6] = {[5] = (uint32_t)index};
  memcpy(message, parent->digest, sizeof parent->digest);
  uts_node child;
  sha1(message, 6, child.digest);
  double draw = (child.digest[4] & 0x7fffffff) * 0x1p-31;
  child.children = draw < uts_chance_of_children ? UTS_CHILDREN : 0;
  return child;
}

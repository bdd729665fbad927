// The gadgets of lattice/arithmetic.h as host.c has the Boolean ones, for a modulus that is small
// enough to try everything.

#define RESIDUE_MODULUS 3u
#include "host.c"
#include "lattice.h"

static masked_word modq(int gadget, masked_word x, masked_word y, masked_randomness* r) {
  uint16_t drawn[MASKED_MODQ_MULTIPLY_RESIDUES];
  masked_residues residues = {drawn};
  masked_modq a, b;
  memcpy(a.share, x.share, sizeof a.share);
  memcpy(b.share, y.share, sizeof b.share);
  const int count = gadget ? MASKED_MODQ_MULTIPLY_RESIDUES : MASKED_MODQ_REFRESH_RESIDUES;
  for (int i = 0; i < count; i++)
    drawn[i] = (uint16_t)(gadget == 2 && i < MASKED_PAIRS ? 0 : *r->next++);
  const masked_modq c =
      gadget ? masked_modq_multiply(a, b, &residues) : masked_modq_refresh(a, &residues);
  return masked_load(c.share, 1, 0);
}

EXPORT(modq_refresh, MASKED_MODQ_REFRESH_RESIDUES, modq(0, x, y, r))
EXPORT(modq_multiply, MASKED_MODQ_MULTIPLY_RESIDUES, modq(1, x, y, r))
// With zeros for the masks of its refresh.
EXPORT(modq_unrefreshed, MASKED_PAIRS, modq(2, x, y, r))

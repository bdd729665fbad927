/* Each instruction first works in place, so that y is wrong on a core that clears the destination
 * before it has read it. Then it writes one share of its result over the other. */
#include "frame.inc"

/* The thesis's own: x5 is masked and unmasked again, onto x12. */
begin micro_xor
  mv   x28, x12
  xor  x5, x5, x7
  pause
  xor  x12, x5, x7      /* meet */
  finish x12, x28

begin micro_xori
  xori x12, x12, 0x5a5
  mv   x28, x12
  pause
  xori x12, x5, 0x5a5   /* meet */
  finish x12, x28

begin micro_and
  and  x12, x12, x7
  mv   x28, x12
  pause
  and  x12, x5, x7      /* meet */
  finish x12, x28

begin micro_andi
  andi x12, x12, 0x5a5
  mv   x28, x12
  pause
  andi x12, x5, 0x5a5   /* meet */
  finish x12, x28

begin micro_or
  or   x12, x12, x7
  mv   x28, x12
  pause
  or   x12, x5, x7      /* meet */
  finish x12, x28

begin micro_ori
  ori  x12, x12, 0x5a5
  mv   x28, x12
  pause
  ori  x12, x5, 0x5a5   /* meet */
  finish x12, x28

begin micro_slli
  slli x12, x12, 5
  mv   x28, x12
  pause
  slli x12, x5, 5       /* meet */
  finish x12, x28

begin micro_srli
  srli x12, x12, 5
  mv   x28, x12
  pause
  srli x12, x5, 5       /* meet */
  finish x12, x28

/* Sums are not shares, so these two undo their work before they finish. */
begin micro_add
  add  x12, x12, x7
  sub  x28, x12, x7
  pause
  add  x12, x5, x7      /* meet */
  sub  x29, x12, x7
  finish x29, x28

begin micro_sub
  sub  x12, x12, x7
  add  x28, x12, x7
  pause
  sub  x12, x5, x7      /* meet */
  add  x29, x12, x7
  finish x29, x28
